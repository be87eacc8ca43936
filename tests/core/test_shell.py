import random

import pytest
from shells import arguments_from

from bouton.core.shell import join_for_windows

ORDINARY = [
    *("train", "-o", "--batch-size", "--target=-a.b", "-0.5", "1e-05", "007", "area=190.0", "64,8"),
    *(r"C:\My Data (x86)\sales.csv", r"C:\RUNNER~1\a.csv", r"\\server\share", "größe", "温度"),
    *("R&D", "a|b", "<b>", "a^b", "it's", "a;b", "@x", "#1", "{a}", "[a]", "hi!", "~", "a b", ""),
    *("%d/%m/%Y", "50%", "onnx>=1.18", "photos\\"),
]
AWKWARD = [
    *("US$m", "$(exit 1)", "a`n", '15" & up', '"', "\u201ca\u201d \u2018b\u2019", "my photos\\"),
    *('a\\"b', "%PATH%", "%PATH:a=b%", "%OS%%OS%"),
]


@pytest.mark.parametrize("shell", ["cmd", "pwsh"])
@pytest.mark.parametrize("kind", ["ordinary", "awkward", "random"])
def test_a_windows_command_reaches_the_program_unchanged(shell, kind):
    rng, pieces = random.Random(0), [*" \"'\\%$`&|<>^()!,;=-.a", "OS"]
    drawn = ["".join(rng.choices(pieces, k=rng.randint(1, 6))) for _ in range(200)]
    words = {"ordinary": ORDINARY, "awkward": ORDINARY + AWKWARD, "random": drawn}[kind]
    assert arguments_from(join_for_windows(["bouton", *words]), shell) == words


def test_each_shell_gets_a_line_only_where_none_suits_both():
    assert join_for_windows(["bouton", "a b", r"c\d.csv"]) == r'bouton "a b" c\d.csv'
    assert "\n" not in join_for_windows(["bouton", *ORDINARY])
    assert all("In PowerShell" in join_for_windows(["bouton", word]) for word in AWKWARD)
    assert join_for_windows([r"C:\Program Files\python.exe", "-m"]).splitlines()[1:] == [
        r'  In cmd.exe:    "C:\Program Files\python.exe" -m',
        r"  In PowerShell: & 'C:\Program Files\python.exe' -m",
    ]
