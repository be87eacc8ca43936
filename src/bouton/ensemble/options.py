"""What a user can ask of the members that `train` makes. The command line has a flag for each."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

from bouton.core.checks import not_negative, one_of, positive, whole
from bouton.core.errors import InputError
from bouton.core.options import CheckedOptions, checked

FOLDS = 5
_MOST_MEMBERS = 1000


class Preset(NamedTuple):
    """What an effort spends on each family."""

    members: int
    """The number of networks."""
    epochs: float = 1.0
    width: float = 1.0
    """Factors on the default epochs, and on the hidden layers' sizes."""
    folds: int = FOLDS
    boosting: tuple[tuple[float, float, float], ...] = ((0.12, 1.0, 0.25),)
    """Each round's learning rate, factor on the leaves, and share of the features for a split."""
    boosting_length: float = 40
    """The most iterations, times the learning rate."""
    forest: int = 24
    """The trees of each fold."""
    kernel_rows: int = 1000
    """The most training rows of a kernel model."""


_PRESETS = {
    "low": Preset(
        5, 0.4, boosting=((0.3, 0.8, 0.3),), boosting_length=12, forest=4, kernel_rows=200
    ),
    "medium": Preset(15),
    "high": Preset(
        50,
        width=1.25,
        epochs=1.25,
        folds=10,
        boosting=((0.06, 1.0, 0.25), (0.1, 0.35, 0.5), (0.08, 2.0, 0.1)),
        forest=24,
        kernel_rows=4000,
    ),
}
# On few rows, a member gains more from a larger share of them than the mean does from more rounds.
_SMALL_TABLE = 4000
_SMALL_TABLE_PRESETS = _PRESETS | {"medium": Preset(16, folds=8, forest=16)}


@dataclass(frozen=True)
class NetworkOptions(CheckedOptions):
    """The members and their training. What is not given follows from the table's shape."""

    effort: Literal["low", "medium", "high"] = checked("medium", one_of, _PRESETS)
    """Trade time for accuracy: low, medium (the default) or high."""
    families: str | None = None
    """The model families to try, such as network,trees,linear. The default is all: network,
    boosting, forest (both are trees), linear and kernel. With --hidden or --members, network."""
    hidden: str | None = None
    """The sizes of the hidden layers, such as 128,128,128, or 'none'. In Python, also a list."""
    activation: str | None = None
    """The hidden neurons' activation: silu, relu, tanh, sigmoid or linear."""
    members: int | None = checked(None, whole)
    """How many networks to train and average."""
    optimizer: str | None = None
    """adam or sgd."""
    learning_rate: float | None = checked(None, positive)
    """The learning rate at its highest."""
    momentum: float | None = checked(None, not_negative, 1)
    """The share of the last update that is made again. The default is 0.9."""
    epochs: int | None = checked(None, whole)
    """How many passes to make over the rows."""
    batch_size: int | Literal["all"] | None = None
    """The rows in one update of the weights, or 'all'."""
    dropout: float | None = checked(None, not_negative, 1)
    """The share of hidden neurons that are dropped in each update."""
    weight_decay: float | None = checked(None, not_negative)
    """How strongly the weights are drawn towards zero."""
    precision: Literal["auto", "float32", "bf16"] = "auto"
    """float32 turns off the 16-bit products that training uses where they are faster."""
    seconds: float | None = checked(None, positive)
    """A limit on the training time. The schedule is shortened to fit."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.hidden_sizes(default=())
        if self.member_count > _MOST_MEMBERS:
            raise InputError(f"members can be at most {_MOST_MEMBERS:,}, not {self.members:,}.")
        self._check_engine_names()
        if self.batch_size not in (None, "all"):
            object.__setattr__(self, "batch_size", whole("batch_size", self.batch_size))

    def _check_engine_names(self) -> None:
        if (self.activation, self.optimizer, self.precision) == (None, None, "auto"):
            return  # The engine imports Numba, which `--help` must not wait for.
        from bouton.network.checks import checked_activation
        from bouton.network.settings import Settings

        if self.activation is not None:
            checked_activation("activation", self.activation)
        Settings(optimizer=self.optimizer or Settings.optimizer, precision=self.precision)

    @property
    def preset(self) -> Preset:
        return _PRESETS[self.effort]

    @property
    def member_count(self) -> int:
        return self.members or self.preset.members

    @property
    def later_members(self) -> int:
        """How many networks follow the first round of cross-validation."""
        return max(self.member_count - self.folds, 0)

    @property
    def folds(self) -> int:
        return FOLDS if self.member_count < self.preset.members else self.preset.folds

    def for_rows(self, rows: int) -> "NetworkOptions":
        """These options, with the preset for a hybrid ensemble of so many rows."""
        return _SmallTableOptions(**vars(self)) if rows < _SMALL_TABLE else self

    def with_time_share(self, share: float) -> Self:
        return replace(self, seconds=self.seconds and self.seconds * share)

    def hidden_sizes(self, default: tuple[int, ...]) -> tuple[int, ...]:
        if str(self.hidden).lower() == "none":
            return default if self.hidden is None else ()
        return _whole_numbers("A hidden layer's size", self.hidden)


class _SmallTableOptions(NetworkOptions):
    @property
    def preset(self) -> Preset:
        return _SMALL_TABLE_PRESETS[self.effort]


@dataclass(frozen=True)
class ClassicOptions(CheckedOptions):
    """Any of these asks for the textbook's network in place of the default ones."""

    classic: bool = False
    """Train one plain network of sigmoid units by backpropagation, a row at a time."""
    weight_range: float | None = checked(None, positive)
    """Draw the initial weights and thresholds from within this distance of 0."""
    calming: float | None = checked(None, positive)
    """Learning-rate decay: multiply the rate by this after each epoch."""
    stop_error: float | None = None
    """Stop once the training rows' mean squared error is this low."""
    stop_accuracy: float | None = None
    """Stop once this share of the training rows is right, such as 0.95."""
    patience: int | None = None
    """Early stopping: stop once the validation rows have not improved for this many epochs."""
    tolerance: float | None = checked(None, positive)
    """An output this near to 0 or 1 reads as that; any other is undecided. The default is 0.1."""
    split: str | None = None
    """The percentages of training, validation and test rows. The default is 60,20,20."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.shares()
        if (self.tolerance or 0) > 0.5:
            raise InputError(f"tolerance can be at most 0.5, not {self.tolerance}.")

    def __bool__(self) -> bool:
        return self != ClassicOptions()

    def shares(self) -> tuple[int, ...]:
        shares = _whole_numbers("A share of split", self.split or (60, 20, 20), least=0)
        if len(shares) != 3 or sum(shares) != 100 or not shares[0]:
            raise InputError(f"split needs three percentages such as 60,20,20, not {self.split!r}.")
        return shares


def _whole_numbers(what: str, given: Any, least: int = 1) -> tuple[int, ...]:
    if isinstance(given, str):
        given = [
            int(word) if word.isdecimal() else word for word in given.replace(",", " ").split()
        ]
    return tuple(whole(what, n, least) for n in (given if isinstance(given, Iterable) else [given]))
