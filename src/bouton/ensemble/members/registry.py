"""Every family of members, by the name that a model file stores."""

from bouton.ensemble.members.base import Member
from bouton.ensemble.members.network import NetworkMember

FAMILIES: dict[str, type[Member]] = {member.family: member for member in (NetworkMember,)}
