"""What the catalogue's scenarios have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from truthrange.parameters import Parameters
from truthrange.randomness import Streams
from truthrange.tasks.episode import Episode


class Scenario(Parameters):
    """A source of episodes, whose fields are its parameters."""

    task: ClassVar[str]
    version: ClassVar[int] = 1
    """Raised whenever the episodes change."""
    entrants: ClassVar[tuple[str, ...]] = ()
    """The algorithms to run when none is named."""
    ranked_by: ClassVar[str | None] = None
    """The metric that orders its leaderboard, if not the task's first."""

    @property
    def repeats(self) -> bool:
        """Every seed gives the same episode, so more seeds are no more evidence."""
        return False

    @abstractmethod
    def generate(self, seed: int = 0) -> Episode[Any, Any]:
        """The episode of this seed."""

    def training(self, seed: int = 0, episodes: int | None = None) -> Sequence[Episode[Any, Any]]:
        """Episodes to learn from, none of which is ever scored."""
        return []

    def files(self) -> Sequence[Path]:
        """The files that episodes are read from, beyond those that a parameter names."""
        return []


class Simulated(Scenario):
    """A scenario that draws its episodes from named random streams."""

    training_episodes: ClassVar[int] = 1

    @abstractmethod
    def simulate(self, streams: Streams) -> Episode[Any, Any]:
        """An episode that depends on `streams` and the parameters alone."""

    def generate(self, seed: int = 0) -> Episode[Any, Any]:
        return self.simulate(Streams(seed))

    def training(self, seed: int = 0, episodes: int | None = None) -> Sequence[Episode[Any, Any]]:
        count = self.training_episodes if episodes is None else episodes
        return [self.simulate(Streams(seed).within(f"training {i}")) for i in range(count)]
