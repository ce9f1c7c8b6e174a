import json
from contextlib import suppress

import numpy as np
import pytest

from pokemon.battle.batch import Format
from pokemon.battle.dex import find_move
from pokemon.battle.sim.state import check_battles
from pokemon.battle.teams import read_team
from shared.errors import UserError

CLEAN = """\
Nidoran-F
Level: 20
- Double Kick
- Poison Sting

Mr. Mime
- Psychic
- Thunder Wave

Farfetch'd
Level: 50
- Sand Attack
- Vise Grip
"""
LATER = """\
=== [gen1ou] My team ===

Queenie: the 1st (Nidoran♀) (F) @ Eviolite
Ability: Poison Point
Level: 20
Shiny: Yes
Tera Type: Poison
EVs: 252 HP / 252 Atk / 252 Def / 252 SpA / 252 SpD / 252 Spe
Adamant Nature
IVs: 30 Atk / 0 SpD
- Double Kick
- Poison Sting
-

-Mimey- (@home) (MrMime) (M)
Happiness: 0
- Psychic
- ThunderWave

Farfetch’d @ Stick
Level:50
~ Sand-Attack
– Vice Grip
"""
OLDEST = """\
===> (Nidoran-F) (F) @ (No Item)
Trait: None
Level: 20
EVs: 252 HP / 252 Atk / 252 Def / 252 SAtk / 252 SDef / 252 Spd
Timid Nature (+Spd, -Atk)
- Double Kick
- Poison Sting
---
Mr. Mime @ (No Item)
Move: Psychic
Move: Thunder Wave

``` (Farfetch'd)
Level: 50
- Sand Attack
- Vice Grip
"""
NEWEST = """\
[Queenie] (Nidoran-F)
[No Ability]
- Double Kick
- Poison Sting
-
EVs: 252 HP / 252- Atk / 252 Def / 252 SpA / 252+ Spe (Timid)
Level: 20
Shiny

Mr. Mime (M)
[(select ability)] @ (no item)
- Psychic
- Thunder Wave
Gigantamax

Farfetch’d
 @ Stick
- Sand Attack
- Vise Grip
Level: 50
"""
PACKED = (
    "[Q]|NidoranF||NoAbility|DoubleKick,PoisonSting||252,252,252,252,,252|F|,30,,,0,|S|20|0,,,G]"
    "Mr. Mime|||noability|psychic,thunderwave|||||||]"
    "Farfetch’d||stick|0|sandattack,visegrip,||||||50|"
)
SETS = [
    {"name": "a|b", "species": "Nidoran-F", "level": 20, "moves": ["Double Kick", "Poison Sting"]},
    {"name": "Mr. Mime", "moves": ["psychic", "thunderwave"], "ivs": {"atk": 30}, "item": ""},
    {"species": "farfetchd", "level": 50, "moves": ["Sand Attack", "Vise Grip"]},
]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        path = tmp_path / "team.txt"
        path.write_bytes(text.encode(encoding))
        return read_team(path)

    return read


def test_a_clean_file(read):
    nidoran, mime, duck = read(CLEAN)
    assert [(each.species, each.level) for each in (nidoran, mime, duck)] == [
        (29, 20),
        (122, 100),
        (83, 50),
    ]
    assert mime.moves == [find_move("Psychic"), find_move("Thunder Wave")]
    assert (mime.max_hp, mime.stats) == (283, [188, 228, 278, 298])  # As Showdown shows them.


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.upper(),
        CLEAN.lower(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "  \n\n\n"),
        CLEAN.replace("\n\n", "\n").rstrip(),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        CLEAN.replace("\n", "\n\t"),
        "\N{BYTE ORDER MARK}" + CLEAN,
        f"```\n{CLEAN}```",
        CLEAN.replace("Nidoran-F", "Nidoran♀"),
        CLEAN.replace("Nidoran-F", "Nidoran ♀\N{VARIATION SELECTOR-16}"),
        CLEAN.replace("Nidoran-F", "Nidoran (F)"),
        CLEAN.replace("Mr. Mime", "Pikachu (mr mime)"),
        LATER,
        OLDEST,
        OLDEST.upper(),
        NEWEST,
        PACKED,
        f"=== [gen1ou] Mine ===\n\n{PACKED}]\n",
        f"gen1ou]Folder/Mine|{PACKED}",
        json.dumps(SETS),
        json.dumps(SETS, indent=2),
        LATER.lower().replace("\n", "\r\n"),
    ],
    ids=lambda text: text[:20],
)
def test_pasted_files_give_the_same_team(read, text):
    assert read(text) == read(CLEAN)


def test_training_lines_set_the_stats(read):
    (mew,) = read("Mew\nEVs: 252 HP / 100 Spc\nIVs: 2 Atk\n- Pound")
    assert (mew.max_hp, mew.stats) == (403, [207, 235, 235, 260])


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("\n\nPikachoo\n- Thunder", "line 3: .* Pokémon called 'Pikachoo'; the nearest is Pikachu"),
        ("Bob (Charzard)\n- Ember", "line 1: .* the nearest is Charizard"),
        ("Nidoran\n- Tackle", "line 1: .* the nearest is Nidoran-"),
        ("Mew\r\n- Pound\r\n- Thunderblot", "line 3: .* move called .* the nearest is Thunderbolt"),
        ("Mew\n- Hidden Power [Ice]", "line 2: Generation 1 has no move"),
        ("Mew\nLevle: 5\n- Pound", "line 2: .* the nearest is level"),
        ("Mew\nLevel: 101\n- Pound", "line 2: the level must be"),
        ("Mew\nEVs: lots\n- Pound", "line 2: cannot read 'lots'"),
        ("Mew\nIVs: 32 HP\n- Pound", "line 2: .* from 0 to 31"),
        ("Mew\n- Pound\n- pound", "line 3: Mew has Pound twice"),
        ("Mew\n- Pound\n- Cut\n- Fly\n- Surf\n- Dig", "line 6: Mew has over 4 moves"),
        ("Mew\n- Struggle", "line 2: Struggle"),
        ("Mew\n\nAbra\n- Teleport", "line 1: Mew has no moves"),
        ("- Pound", "line 1: this comes before any Pokémon"),
        ("Mew\n- Pound\n" * 7, "line 13: a team has at most 6"),
        ("=== a ===\nMew\n- Pound\n=== b ===", "line 4: a second team"),
        ("Mew\nEVs: 252 SPD\n- Pound", "line 2: 'SPD' may be Speed or Special Defense"),
        ("Mew\nEVs: 252 Atk / 4 Atk\n- Pound", "line 2: Atk is given two amounts"),
        ("Mew\n- Blizzard / Ice Beam", "line 2: .* a choice of moves"),
        ("Mew\n- Pound\n- Transform (Abra)\n- Cut", "line 3: this may be a move or a nickname"),
        ("Mew\n- Pound\n\n===> (Onyx)\n- Bind", "line 4: .* the nearest is Onix"),
        (f"{PACKED}\n{PACKED}", "line 2: a second team"),
        (PACKED[:-4], "line 1: this packed team is cut short"),
        ("Togepi||||pound|||||||", "line 1: .* Pokémon called 'Togepi'"),
        (json.dumps(SETS)[:-9], "not a whole JSON team"),
        ("\n", "holds no Pokémon"),
        ("x" * 300, "line 1: it is over 200 characters"),
        ("\n" * 30_000, "limit"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes_are_named(read, text, complaint):
    with pytest.raises(UserError, match=complaint):
        read(text)


def test_another_encoding_is_named(read):
    with pytest.raises(UserError, match="save it as UTF-8"):
        read(CLEAN, "utf-16")


@pytest.mark.parametrize(
    ("text", "speed", "special"),
    [
        ("Mew\nEVs: 252 Spd\n- Pound", 298, 235),
        ("Mew\nEVs: 252 SpD\n- Pound", 235, 235),
        ("Mew\nEVs: 4 SpD / 252 Spd\n- Pound", 298, 235),
        ("Mew\nEVs: 252 Spa / 252 Spd / 4 Spe\n- Pound", 236, 298),
        ("Mew\nEVs: 252 Special / - Atk / + Speed\n- Pound", 235, 298),
        ("Mew\nIVs: 0 Spd\n- Pound", 268, 298),
        ("Mew\nDVs: 10 Spe\n- Pound", 288, 298),
        ("Mew||||pound||,,,252,100,4||,,,,0,|||", 236, 298),
        ('[{"species": "Mew", "moves": ["Pound"], "evs": {"spd": 252, "spe": 4}}]', 236, 235),
    ],
)
def test_each_spelling_of_a_stat_reaches_the_right_one(read, text, speed, special):
    assert read(text)[0].stats[2:] == [speed, special]


@pytest.mark.parametrize("text", [LATER, OLDEST, NEWEST, PACKED, json.dumps(SETS)], ids=len)
def test_a_damaged_file_gives_a_playable_team_or_one_line(read, mutations, text):
    teams = []
    for data in mutations(text.encode(), 200):
        with suppress(UserError):
            teams.append(read(data.decode(errors="ignore")))
    assert 0 < len(teams) < 200
    for team in teams:
        assert all(member.moves for member in team)
        check_battles(Format(teams=(team, team)).deal(np.zeros(1, np.int64)))
