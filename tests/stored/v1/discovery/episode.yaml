truthrange_format: 1
use: network/paper
version: 1
seed: 0
files: [episode.yaml, events.csv, graph.graphml, scene.png, search.yaml, sites.csv, trips.csv]
set:
  sites: 100
  actors: 100
  tracks: 600
  duration_h: 48.0
  side_m: 6000.0
  speed_mps: 11.0
  public_fraction: 0.2
  habits: {worker_fraction: 0.7, home_probability: 0.3, friend_probability: 0.05, 
      popularity_exponent: 0.7}
  cell: {members: 5, meeting_sites: 2, topology: mesh, meetings: 4, attendees: 4, meeting_s: 1800.0, 
      call_probability: 0.6, detour_probability: 0.0}
  decoys:
    groups: 0
    shared: 0
    each: {members: 6, meeting_sites: 2, topology: mesh, meetings: 4, attendees: 4, meeting_s: 
        1800.0, call_probability: 0.3, detour_probability: 0.0}
  visitors: 5.0
  budget: 20
  cues: {kind: meeting-site, right: 1, wrong: 0}
  faults: {broken_probability: 0.0, swapped_probability: 0.0}
