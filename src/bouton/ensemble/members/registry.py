"""Every family of members, by the name that `families` gives it and that a model file stores."""

from bouton.core.checks import one_of
from bouton.ensemble.members.base import Member
from bouton.ensemble.members.boosting import BoostingMember
from bouton.ensemble.members.forest import ForestMember
from bouton.ensemble.members.kernel import KernelMember
from bouton.ensemble.members.linear import LinearMember
from bouton.ensemble.members.network import NetworkMember
from bouton.ensemble.options import NetworkOptions

_MEMBERS = NetworkMember, BoostingMember, ForestMember, LinearMember, KernelMember
FAMILIES: dict[str, type[Member]] = {member.family: member for member in _MEMBERS}
_GROUPS = {"all": list(FAMILIES), "networks": ["network"], "trees": ["boosting", "forest"]}


def chosen_families(options: NetworkOptions) -> list[type[Member]]:
    if (asked := options.families) is None:
        is_specified = options.hidden is not None or options.members is not None
        return [NetworkMember] if is_specified else list(FAMILIES.values())
    text = " ".join(map(str, asked)) if isinstance(asked, list | tuple | set) else str(asked)
    words = text.replace(",", " ").lower().split()
    names = [one_of("families", word, [*FAMILIES, *_GROUPS]) for word in words or [text]]
    wanted = {name for word in names for name in _GROUPS.get(word, [word])}
    return [family for name, family in FAMILIES.items() if name in wanted]
