"""A group's shape and habits, and the meetings that follow from them."""

import math
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from truthrange.arrays import Bools, Floats, Ints
from truthrange.parameters import Parameters

LATEST_START = 0.85
"""The share of the span after which no meeting is called, so that all can end within it."""


@dataclass(frozen=True)
class Meeting:
    """An appointment. It begins when the last of `attendees` has come."""

    time_s: float
    site: int
    duration_s: float
    attendees: dict[int, int | None]
    """each actor, and the group's site that they call at on the way home, if any"""
    detour_probability: float
    covert: bool


class Group(Parameters):
    """People who meet. Each meeting site has a team, which a liaison ties to another team."""

    members: int = Field(22, ge=2, le=2000)
    """How many belong. Each has a home, which counts as a site of the group."""
    meeting_sites: int = Field(9, ge=1, le=1000)
    """The group's other sites."""
    topology: Literal["mesh", "star", "chain", "tree"] = "mesh"
    """In a mesh anyone may meet anyone. Otherwise a team sees only its liaison, who is the one
    leader (star), the head of the previous team (chain) or that of the team above (tree)."""
    meetings: int = Field(18, ge=1, le=10_000)
    """How many are held in all, at each site in turn."""
    attendees: int = Field(4, ge=2, le=100)
    """Seats at a meeting. A team too small to fill them leaves them empty."""
    meeting_s: float = Field(1800.0, ge=60, le=86_400)
    """How long a meeting lasts on average, once all have come."""
    call_probability: float = Field(0.6, ge=0, le=1)
    """The chance that an attendee calls at another of the meeting sites on the way home."""
    detour_probability: float = Field(0.0, ge=0, le=1)
    """Tradecraft: the chance that a trip on the group's business goes by way of a public site."""

    @model_validator(mode="after")
    def _refuse_idle_parts(self) -> Self:
        if self.meeting_sites > min(self.members, self.meetings):
            raise ValueError(
                f"{self.meeting_sites} meeting_sites need at least as many members and meetings"
            )
        seats = self.meetings // self.meeting_sites * (self.attendees - 1)
        if seats < math.ceil(self.members / self.meeting_sites):
            raise ValueError(
                f"some of the {self.members} members would never meet; raise meetings or attendees"
            )
        return self

    @property
    def sites(self) -> int:
        """Homes and meeting sites together."""
        return self.members + self.meeting_sites

    def shortest_span_s(self, travel_s: float) -> float:
        """The time that the busiest member's meetings need, if a trip takes `travel_s`."""
        rounds = math.ceil(self.meetings / self.meeting_sites)
        busiest = {
            "mesh": max(rounds, self.meetings * self.attendees / self.members),
            "star": self.meetings,
            "chain": 2 * rounds,
            "tree": 3 * rounds,
        }[self.topology]
        each_s = self.meeting_s + travel_s * (1 + self.detour_probability)
        return max(min(busiest, self.meetings) / LATEST_START, 1 / (1 - LATEST_START)) * each_s

    def agenda(
        self, rng: np.random.Generator, actors: Ints, sites: Ints, times_s: Floats, covert: bool
    ) -> list[Meeting]:
        """Meetings of `actors` (members,) at `sites` (meeting_sites,) and `times_s` (meetings,).

        Every member attends, every site is used, and the liaisons connect all teams.
        """
        above = self._teams_above(rng)
        unmet = np.ones(self.members, dtype=bool)
        meetings = []
        for turn, time_s in enumerate(times_s.tolist()):
            team = turn % self.meeting_sites
            seated = self._seat(rng, team, above[team], unmet, turn < self.meeting_sites)
            calls = sites[self._calls(rng, team, above[team], len(seated))].tolist()
            calling = rng.random(len(seated)) < self.call_probability
            attendees = {
                actor: call if will and call != sites[team] else None
                for actor, call, will in zip(actors[seated].tolist(), calls, calling, strict=True)
            }
            duration_s = self.meeting_s * rng.uniform(0.5, 1.5)
            site = int(sites[team])
            meetings.append(
                Meeting(time_s, site, duration_s, attendees, self.detour_probability, covert)
            )
        return meetings

    def _teams_above(self, rng: np.random.Generator) -> list[int]:
        """The team whose head is each team's liaison. Member t heads team t."""
        teams = np.arange(self.meeting_sites)
        above = {
            "mesh": (rng.random(len(teams)) * teams).astype(int),
            "star": 0 * teams,
            "chain": teams - 1,
            "tree": (teams - 1) // 2,
        }[self.topology]
        return [max(team, 0) for team in above.tolist()]

    def _seat(
        self, rng: np.random.Generator, team: int, liaison: int, unmet: Bools, first: bool
    ) -> Ints:
        """The liaison, then those of the team who have not yet come, then others by lot."""
        mesh = self.topology == "mesh"
        own = np.arange(self.members) % self.meeting_sites == team
        claim = rng.random(self.members) + 2 * (own & unmet) - 2 * ~(own | mesh)
        if first or not mesh:
            claim[liaison] = 4
        seated = np.argsort(-claim)[: self.attendees]
        unmet[seated[own[seated]]] = False
        return np.asarray(seated[claim[seated] >= 0])

    def _calls(self, rng: np.random.Generator, team: int, above: int, count: int) -> Ints:
        """The site that each attendee would call at: any other in a mesh, else the one above."""
        if self.topology != "mesh" or self.meeting_sites == 1:
            return np.full(count, above)
        return (team + rng.integers(1, self.meeting_sites, count)) % self.meeting_sites
