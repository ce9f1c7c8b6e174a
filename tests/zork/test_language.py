"""Templates, nouns, word vectors, candidates, and the commands that show them."""

import numpy as np
import pytest

from shared.errors import UserError
from zork import tools
from zork.language.actions import ActionGenerator, Candidates
from zork.language.nouns import NounFinder, name_things
from zork.language.vectors import WordVectors, load_corpus, read_commands
from zork.settings import WordSettings, ZorkSettings
from zork.story.files import find_story
from zork.story.interpreter import is_allowed

PORCH = {
    "surroundings": "Porch\nThe oak door is locked.",
    "inventory": "You're carrying:\n  an iron key\n  a storm lantern",
}


def test_templates_come_in_three_forms_without_meta_commands(generator):
    texts = [template.text for template in generator.templates]
    assert {"north", "wait", "open OBJ", "turn on OBJ", "unlock OBJ with DCT"} <= set(texts)
    assert not {"save", "restart", "score", "verbose", "quit", "die"} & set(texts)
    assert "take OBJ" in texts and "carry OBJ" not in texts


@pytest.mark.real_game("zork1.z3", "zork2.z3", "zork3.z3")
@pytest.mark.parametrize("name", ["zork1", "zork2", "zork3"])
def test_infocoms_templates(name, generator):
    templates = ActionGenerator(find_story(name), ZorkSettings(), generator.vectors).templates
    texts = {template.text for template in templates}
    assert {"open OBJ", "put OBJ in DCT", "pray"} <= texts
    assert all(map(is_allowed, texts)) and not {"verbose", "score", "super"} & texts


def test_the_matcher_finds_dictionary_nouns_with_their_adjectives(generator):
    text = "An iron key, a zebra and a lamp are north of it."
    assert generator.nouns.mentions(text) == [("iron", "key"), ("", "lamp")]


def test_adjectives_are_kept_only_to_tell_things_apart():
    seen, carried = [("iron", "key"), ("", "key"), ("oak", "door")], [("brass", "key")]
    assert name_things(seen, carried) == [("door", "iron key"), ("brass key",)]


def test_the_tagger_loads_from_the_data_folder(generator, tmp_path, monkeypatch):
    import spacy

    # A stand-in for en_core_web_sm: rules give the tags that its noun chunks are read from.
    language = spacy.blank("en")
    rules = language.add_pipe("attribute_ruler")
    rules.add([[{}]], {"POS": "VERB", "DEP": "dep"})
    rules.add([[{"LOWER": "zebra"}]], {"POS": "NOUN", "DEP": "nsubj"})
    language.to_disk(tmp_path / "en_core_web_sm")
    monkeypatch.setenv("GAME_AGENTS_HOME", str(tmp_path))
    assert NounFinder(generator.dictionary, "tagger").mentions("Zebra grazes") == [("", "zebra")]


def test_a_missing_tagger_names_its_cure(generator, monkeypatch):
    monkeypatch.setattr("zork.language.nouns.TAGGER", "en_no_such_model")
    with pytest.raises(UserError, match="spacy download"):
        NounFinder(generator.dictionary, "tagger")


def test_candidates_are_pruned_and_weighted(practice, generator):
    settings = ZorkSettings(words=WordSettings(commands=60))
    candidates = ActionGenerator(practice, settings, generator.vectors)(PORCH)
    weights = dict(zip(candidates.commands, candidates.weights, strict=True))
    assert len(weights) == 12 + 4 + 60 and sum(weights.values()) == pytest.approx(1)
    assert weights["open door"] > weights["open lantern"]
    assert "unlock door with key" in weights and "eat door" not in weights
    assert "drop key" in weights and "drop door" not in generator(PORCH).commands


def test_sampling_follows_the_weights_and_the_bonus():
    candidates, rng = Candidates(("a", "b", "c"), np.array([0.8, 0.2, 0])), np.random.default_rng(0)
    draws = [candidates.sample(rng, np.array([1, 4, 9])) for _ in range(2000)]
    assert np.bincount(draws, minlength=3) / 2000 == pytest.approx([0.5, 0.5, 0], abs=0.04)


def test_word2vec_matches_verbs_to_their_nouns():
    commands = [["open", "box"], ["eat", "pie"], ["read", "map"], ["wear", "hat"]] * 200
    vectors = WordVectors.learn(commands, WordSettings())
    assert vectors.similarity("open", "box") > vectors.similarity("open", "pie") + 0.3


def test_jerichos_corpus_holds_no_zork(practice):
    words = {word for command in load_corpus(practice, None) for word in command}
    assert "lamp" in words and not {"ulysses", "canary"} & words


def test_a_walkthrough_reads_the_same_however_it_was_saved(practice, tmp_path):
    expected = [["take", "lamp"], ["n"], ["examine", "rug"]]
    assert read_commands("Get the lamp. N, then x rug") == expected
    for data in (b"\xef\xbb\xbf>GET LAMP\r\n>n\r\n> x  rug\r\n", "get lamp\rn\rx rug ©".encode()):
        (tmp_path / "a.txt").write_bytes(data)
        assert load_corpus(practice, tmp_path) == expected


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252", "mac-roman"])
def test_a_walkthrough_in_another_encoding_is_refused(practice, tmp_path, encoding):
    (tmp_path / "a.txt").write_bytes("get\N{NO-BREAK SPACE}lamp".encode(encoding))
    with pytest.raises(UserError, match=r"a\.txt .*save it as UTF-8"):
        load_corpus(practice, tmp_path)


def test_a_walkthrough_pasted_from_a_page_keeps_its_words_apart(practice, tmp_path):
    text = "get\N{NO-BREAK SPACE}lamp\nread Bob\N{RIGHT SINGLE QUOTATION MARK}s note"
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert load_corpus(practice, tmp_path) == [["take", "lamp"], ["read", "bob", "s", "note"]]


def test_a_users_corpus_leaves_out_the_story_itself(practice, tmp_path):
    (tmp_path / "Practice.sol").write_text("take pearl")
    (tmp_path / "b.txt").write_text("ZORK I solution\nmove rug")
    with pytest.raises(UserError, match="no walkthrough of another game"):
        load_corpus(practice, tmp_path)


def test_gather_fetches_the_listed_text_files(serve, tmp_path, capsys):
    address, site = serve
    (site / "solutions").mkdir()
    (site / "solutions" / "a b.sol").write_text("open box\n" * 9)
    (site / "solutions" / "c.txt").write_bytes("eat pie\n©".encode("cp1252"))
    (site / "solutions" / "binary.txt").write_bytes(b"\0\1")
    links = ["a b.sol", "c.txt#top", "binary.txt", "gone.txt", "x.zip", "..", "file:///x.txt"]
    page = "".join(f'<a href="{link}">{link}</a>' for link in links)
    (site / "solutions" / "index.html").write_text(page)
    folder = tmp_path / "corpus"
    flags = ["gather", f"{address}/solutions", str(folder), "--pause", "0"]
    assert tools.main(flags) == 0
    assert sorted(path.name for path in folder.iterdir()) == [
        "solutions-a-b.sol",
        "solutions-c.txt",
    ]
    assert capsys.readouterr().out.count("Skipping") == 2
    assert ["eat", "pie"] in load_corpus(find_story("practice"), folder)

    (folder / "solutions-c.txt").write_text("eat cake")
    assert tools.main(flags) == 0
    assert (folder / "solutions-c.txt").read_text() == "eat cake"
    assert tools.main(["similarity", "eat", "cake", "--corpus", str(folder)]) == 0


def test_gather_refuses_what_is_not_an_index(serve, tmp_path, refusal):
    address, _ = serve
    assert "not a web address" in refusal(tools.main, "gather", "solutions", tmp_path)
    assert "cannot read" in refusal(tools.main, "gather", f"{address}/gone/", tmp_path)
    assert "links to no" in refusal(tools.main, "gather", f"{address}/", tmp_path)


def test_the_commands_that_show_the_language(tmp_path, capfd, refusal):
    assert tools.main(["templates"]) == 0
    assert "unlock OBJ with DCT" in capfd.readouterr().out
    assert tools.main(["word-map", str(tmp_path / "map.png"), "--words", "20"]) == 0
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    assert "'qwxz'" in refusal(tools.main, "similarity", "open", "qwxz")
