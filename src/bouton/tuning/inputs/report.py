"""The report on the inputs that `optimize` found."""

from functools import partial

from bouton.core.errors import counted
from bouton.core.wording import plain_number
from bouton.display.page import Facts, Page, PageTable, Picture, Section
from bouton.tuning.inputs.result import Optimum, value_text


def optimum_page(optimum: Optimum) -> Page:
    subject = f"probability of {optimum.of}" if optimum.is_probability else optimum.of
    if optimum.wanted is None:
        title = f"The {'highest' if optimum.goal == 'maximize' else 'lowest'} {subject}"
    else:
        title = f"The {subject} nearest to {_answer_text(optimum, optimum.wanted)}"
    tried = counted(optimum.search.evaluations, "row")
    inputs = [
        (
            name,
            value_text(value),
            optimum.allowed[name] + " (at an end)" * (name in optimum.at_limit),
        )
        for name, value in optimum.inputs.items()
    ]
    caption = "The other inputs stay at their best. The band spans the networks' own answers."
    pictures = [
        Picture(name, caption * (place == 0), partial(optimum.plot, column=name))
        for place, name in enumerate(optimum.profiles)
    ]
    sections = [
        Section("The answer", [_facts(optimum)]),
        Section("The inputs", [PageTable(("Column", "Value", "Allowed"), inputs, wide=True)]),
        Section("Around them", pictures),
    ]
    return Page(title, f"The best of {tried} that the model was asked.", sections, optimum.warnings)


def _facts(optimum: Optimum) -> Facts:
    text = partial(_answer_text, optimum)
    facts = [("Prediction", text(optimum.prediction), "")]
    if len(members := optimum.members) > 1:
        span = f"{len(members)} networks answer from {text(min(members))} to {text(max(members))}"
        facts.append(("Disagreement", f"± {text(optimum.disagreement)}", span))
    else:
        facts.append(("Disagreement", "unknown", "the model has one network"))
    if optimum.usual_error is not None:
        facts.append(("Usual error", text(optimum.usual_error), "on rows like those of training"))
    return Facts(facts)


def _answer_text(optimum: Optimum, value: float) -> str:
    return f"{value:.1%}" if optimum.is_probability else plain_number(value)
