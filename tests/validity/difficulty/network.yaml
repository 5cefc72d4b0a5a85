scenario: network/paper
small: {sites: 400, actors: 400, tracks: 5000, budget: 120}
entrant: explore-detect
metric: pd_at_1.5pct
trials:
  - rising: {cell.detour_probability: 1, faults.broken_probability: 1,
             faults.swapped_probability: 1, cues.wrong: 20}
    falling: {budget: 10}
  - easy: {visitors: 0, tracks: 10000, cell.meetings: 30, cell.attendees: 8, budget: 250}
    rising: {visitors: 27}
  - easy: {cues.wrong: 1}
    falling: {cues.right: 0}
  - easy: {cues.kind: home, habits.friend_probability: 0}
    rising: {habits.friend_probability: 0.5}
  - easy: {cell.meetings: 9, cell.call_probability: 1, visitors: 0}
    falling: {cell.call_probability: 0}
  - easy: {visitors: 0, cues.kind: home, decoys.groups: 22, decoys.each.meetings: 6}
    rising: {decoys.shared: 22}
not difficulties:
  size and shape of the town: >
    sites actors duration_h start_h side_m speed_mps public_fraction habits.worker_fraction
    habits.home_probability habits.popularity_exponent
  size and shape of the group: cell.members cell.meeting_sites cell.topology cell.meeting_s cues.kind
  more trips reveal links and also cost budget: tracks cell.meetings cell.attendees
  decoys mislead through the members that they share: >
    decoys.groups decoys.each.members decoys.each.meeting_sites decoys.each.topology
    decoys.each.meetings decoys.each.attendees decoys.each.meeting_s decoys.each.call_probability
    decoys.each.detour_probability
