"""The flags that commands share, so that each has one name and one meaning."""

from typing import Annotated, Any

from cyclopts import Group, Parameter

from bouton.files.options import ReadOptions


def group(title: str, place: float, **more: Any) -> Parameter:
    """For a record of options: a flag for each of its fields, under this title in the help."""
    return Parameter(name="*", group=Group(title, sort_key=place), **more)


MAIN = Parameter(group=Group("Main options", sort_key=0))
GENERAL = Parameter(group=Group("General", sort_key=1))

Switch = Annotated[bool, MAIN, Parameter(negative=())]
Data = Annotated[str, Parameter(allow_leading_hyphen=True)]
TableFile = Annotated[str | None, GENERAL, Parameter(allow_leading_hyphen=True)]
Output = Annotated[str | None, GENERAL, Parameter(alias="-o", allow_leading_hyphen=True)]
Seed = Annotated[
    int, GENERAL, Parameter(help="The same seed gives the same result. The default is 0.")
]
Threads = Annotated[
    int | None, GENERAL, Parameter(help="How many to use. By default, one for each core.")
]
Cluster = Annotated[
    str | None,
    GENERAL,
    Parameter(help="Train on the Dask cluster whose scheduler has this address."),
]
Json = Annotated[bool, GENERAL, Parameter(negative=(), help="Print the result as JSON.")]
Quiet = Annotated[bool, GENERAL, Parameter(negative=(), help="Show no progress and no notices.")]
Report = Annotated[
    str | None, GENERAL, Parameter(help="Also write the result, with pictures, to this HTML file.")
]
Animate = Annotated[
    str | None, GENERAL, Parameter(help="Also write an animation of the run: .gif or .html.")
]
Labels = Annotated[
    str | None,
    MAIN,
    Parameter(help="For IDX images, their labels' file, if it is not found by name."),
]
Cutoff = Annotated[
    float | None,
    MAIN,
    Parameter(help="Of two classes, predict the positive one from this probability up."),
]
Costs = Annotated[
    str | None,
    MAIN,
    Parameter(
        help="What each error costs, such as miss=10,false_alarm=1. They choose the cut-off."
    ),
]
_EXPLAINING = Parameter(group=Group("Explaining", sort_key=2))
Of = Annotated[
    str | None,
    _EXPLAINING,
    Parameter(
        help="The class or target to explain. By default the positive class, the predicted one or "
        "the first target."
    ),
]
Background = Annotated[
    str | None,
    _EXPLAINING,
    Parameter(help="A table of the rows to compare with. By default, they are synthetic."),
]
Effort = Annotated[
    str | None,
    _EXPLAINING,
    Parameter(help="low, medium or high. By default low for reasons and samples, else medium."),
]
Reading = Annotated[ReadOptions, group("Reading the table", 9)]
AS_WRITTEN = ReadOptions()
