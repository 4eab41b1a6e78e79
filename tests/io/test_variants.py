"""Shapes that the cells give away, under headings that say nothing."""

import io
import json

import polars as pl
import pytest
from tests.io.test_ambiguous_tables import (
    FULL,
    ITEMS,
    PAIRS,
    SHOWN,
    TOPS,
    TRIOS,
    advised,
    grid,
    is_right,
    long,
    pairs,
    places,
    read,
    table,
    trios,
)

import rankmix as rx
from rankmix.cli import inputs

NUMBERED = "1st,2nd,3rd,4th,5th"
INITIALS = [[item[0].upper() for item in ranking] for ranking in FULL]
LOTS = ["Lot A", "Lot B", "Lot C"]
CODES = [[ITEMS.index(item) + 1 for item in ranking] for ranking in TRIOS]
MEANS = [round(sum(r.index(x) + 1 for r in FULL) / 14, 2) for x in ITEMS]


def ends(name):
    return lambda shown, ranks: [*shown, name[ranks.index(1)], name[ranks.index(3)]]


def in_order(shown, ranks):
    return [shown[ranks.index(rank)] for rank in (1, 2, 3)]


def records(item, rank):
    marks = [[{item: x, rank: r.index(x) + 1} for x in sorted(r)] for r in TOPS]
    return json.dumps([{"id": row, "marks": own} for row, own in enumerate(marks)])


def below_header(text, row):
    return text.replace("\n", f"\n{row}\n", 1)


def lines(record, rankings=FULL):
    return "".join(json.dumps(record(row, own)) + "\n" for row, own in enumerate(rankings))


def goals(a, b, won):
    return [a, b, 2 * won, 1]


def argilla(row, ranking):
    value = {"rank": [ranking.index(item) + 1 for item in ITEMS], "value": ITEMS}
    return {"order": [{"user_id": "u", "value": value, "status": "submitted"}]}


def battle(row, pair):
    talk = [{"role": "user", "content": f"q{row}"}, {"role": "assistant", "content": "a"}]
    return {"model_a": pair[1], "model_b": pair[0], "winner": "model_b", "conversation_a": talk}


PLAIN = {
    "units as dashes": (below_header(grid(str, FULL), "-,-,-,-,-"), FULL),
    "units as words": (below_header(grid(str, FULL), "rank," * 4 + "rank"), FULL),
    "units of one column": (
        below_header(long("race,driver,place", lambda i, x, rank: [f"R{i}", x, rank]), ",,#"),
        FULL,
    ),
    "a voter with no answers": (below_header(grid(str, FULL), "NA," * 4 + "NA"), [[], *FULL]),
    "a plain word for a blank": (places(NUMBERED, blank="Exhausted"), TOPS),
    "places by points": (table("1 point,2 points,3 points", lambda i, r: r[::-1], TRIOS), TRIOS),
    "points in words": (long("voter,item,rank", lambda i, x, n: [i, x, f"{6 - n} pts"]), FULL),
    "not chosen": (table("NOTCHOSEN,CHOSEN", lambda i, r: r[::-1], PAIRS), PAIRS),
    "away win": (
        pairs("home,away,result", lambda a, b, won: [a, b, "Home win" if won else "Away win"]),
        PAIRS,
    ),
    "conversations": (lines(battle, PAIRS), PAIRS),
    "ranks stored by key": (lines(argilla), FULL),
    "discarded answers": (
        lines(lambda i, r: {"q.responses": [ITEMS, r], "q.responses.status": ["discarded", "ok"]}),
        FULL,
    ),
    "a wrapped list": (lines(lambda i, r: {"rank": [{"ranker": {"rank": r}}]}), FULL),
    "MAIC with no kind": (table("", lambda i, r: ["RNAi", f"s{i}", "RANKED", *r], FULL), FULL),
    "games under a title": (
        "Club\n\n" + "".join(f'[White "{a}"]\n[Black "{b}"]\n[Result "1-0"]\n' for a, b in PAIRS),
        PAIRS,
    ),
    "lists with counts": ("oak > elm * 2\nelm > oak\n", [["oak", "elm"], ["elm", "oak"]]),
    "other side": (pairs("other,preferred", lambda a, b, won: [b, a] if won else [a, b]), PAIRS),
    "w and l": (pairs("l_name,w_name", lambda a, b, won: [b, a] if won else [a, b]), PAIRS),
    "makers": (
        pairs("org_a,org_b,llm_a,llm_b,winner", lambda a, b, won: [a[0], "e", a, b, "BA"[won]]),
        PAIRS,
    ),
    "known marker": (places(NUMBERED, blank="(no selection)"), TOPS),
    "unknown marker": (places(NUMBERED, blank="$LEER"), TOPS),
    "band": (table("age,trees", lambda i, r: [f"age >{i % 2}5", " > ".join(r)], FULL), FULL),
    "no header": (table("", lambda i, r: [["old", ">65"][i % 2], " > ".join(r)], FULL), FULL),
    "means": (
        grid(str, FULL, ",who", lambda i, r: [f"j{i}"]) + f"{str(MEANS)[1:-1]},Mittel\n",
        FULL,
    ),
    "leading total": (places(f"n,{NUMBERED}\n14,Total,,,,", lambda i, r: [1]), TOPS),
    "sets": (
        pairs("p1,p2,result", lambda a, b, won: [a, b, ["4-6 7-6(5) 2-6", "3-6 6-4 6-2"][won]]),
        PAIRS,
    ),
    "list beside the items shown": (
        trios("v_a,v_b,v_c,ranking", lambda s, r: [*s, " > ".join(in_order(s, r))]),
        TRIOS,
    ),
    "letters run together": (
        table("id,order", lambda i, r: [i, "".join(r)], INITIALS),
        INITIALS,
    ),
    "result and score": (
        pairs("team,opponent,result", lambda a, b, won: [a, b, "W 2-0" if won else "L 1-3"]),
        PAIRS,
    ),
    "more and less": (table("less_preferred,more_preferred", lambda i, r: r[::-1], PAIRS), PAIRS),
    "third slot in a phrase": (trios("v1,v2,v3,best,worst", ends(LOTS)), TRIOS),
    "worded ranks among a word": (
        "oak,elm,ash\n1st,2nd,Pass\n2nd,Pass,1st\nPass,1st,Pass\n2nd,1st,Pass\n",
        [["oak", "elm"], ["ash", "oak"], ["elm"], ["elm", "oak"]],
    ),
    "statuses": (
        long("race,item,rank", lambda i, x, rank: [i, x, rank if rank < 5 else x.upper()]),
        [ranking[:4] for ranking in FULL],
    ),
    "voter with a full stop": (
        long("voter,item,rank", lambda i, x, rank: [f"j{i}" + "." * (rank == 2), x, rank]),
        FULL,
    ),
    "even": (
        pairs("left,right,vote", lambda a, b, won: [a, b, a if won else b]) + "oak,elm,even\n",
        [*PAIRS, [["oak", "elm"]]],
    ),
    "valid and informal": (
        places(f"count,{NUMBERED}", lambda i, r: [2]) + "28,Valid\n3,Informal\n31,Total\n",
        TOPS,
    ),
    "lone write-in": (
        '1st,2nd\nelm,oak\noak,"elm\nBo"\n',
        [["elm", "oak"], ["oak", ["elm", "Bo"]]],
    ),
}
DOUBTFUL = {
    "points with gaps": (grid(lambda n: 7 - 2 * n if n else "", TRIOS), TRIOS),
    "numbered points": (table("pts1,pts2,pts3", lambda i, r: r[::-1], TRIOS), TRIOS),
    "a forecast": (
        pairs("home,away,home_goals,away_goals,favorite", lambda *game: [*goals(*game), game[0]]),
        PAIRS,
    ),
    "scores of errors": (
        pairs("a,b,error_score_a,error_score_b", lambda a, b, won: [a, b, 9 - 2 * won, 8]),
        PAIRS,
    ),
    "long scores of errors": (long("task,model,loss_score", lambda i, x, n: [i, x, n / 7]), FULL),
    "numbers of the ends": (trios("Sorte 1,Sorte 2,Sorte 3,gut,schlecht", ends("123")), TRIOS),
    "letters of the ends": (trios("v_a,v_b,v_c,yield_pos,yield_neg", ends("ABC")), TRIOS),
    "ends with no headings": (trios("v_a,v_b,v_c,,", ends("ABC")), TRIOS),
    "ranks beside places": (trios("pos1,pos2,pos3,n1,n2,n3", lambda s, r: [*s, *r]), TRIOS),
    "score, no header": (pairs("", lambda a, b, won: [a, "2-0" if won else "1-3", b]), PAIRS),
    "score beside places": (
        pairs("first,second,ft", lambda a, b, won: [a, b, "2:0" if won else "1:3"]),
        PAIRS,
    ),
    "number of the pick": (
        trios("i1,i2,i3,gewählt", lambda s, r: [*s, r.index(1) + 1]),
        [[r[0], r[1:]] for r in TRIOS],
    ),
    "top and flop": (trios("x,y,z,top,flop", ends("ABC")), TRIOS),
    "chess points": (
        pairs("white,black,punkte", lambda a, b, won: [a, b, int(won)]) + "oak,elm,0.5\n",
        [*PAIRS, [["oak", "elm"]]],
    ),
    "unnamed outcome": (pairs("left,right,y", lambda a, b, won: [a, b, 1 - won]), PAIRS),
    "margin": (pairs("home,away,diff", lambda a, b, won: [a, b, 3 if won else -1]), PAIRS),
    "two scores, no header": (
        pairs("", lambda a, b, won: [a, b, *([4, 0] if won else [2, 3])]),
        PAIRS,
    ),
    "slots by place": (
        trios("v_a,v_b,v_c,1st,2nd,3rd", lambda s, r: [*s, *in_order("ABC", r)]),
        TRIOS,
    ),
    "slots run together": (
        trios("v_a,v_b,v_c,order", lambda s, r: [*s, "".join(in_order("123", r))]),
        TRIOS,
    ),
    "row numbers or counts": (
        table("Ballots,1st,2nd", lambda i, r: [i + 1, *r], PAIRS[:4]),
        PAIRS[:4],
    ),
    "score after the away side": (
        pairs("away,home,score", lambda a, b, won: [a, b, "2-0" if won else "1-3"]),
        PAIRS,
    ),
    "draws under winner and loser": (
        table("winner,loser,pts_w,pts_l", lambda i, r: [*r, 3 + i, 3], PAIRS),
        [[PAIRS[0]], *PAIRS[1:]],
    ),
    "ties only at 1": (
        table(
            ",".join(ITEMS), lambda i, r: [4 - r.index(x) if x in r else 1 for x in ITEMS], TRIOS
        ),
        TRIOS,
    ),
    "codes in the top places": (table("Q5_1,Q5_2,Q5_3", lambda i, r: r, CODES), CODES),
    "blank rank under any heading": (
        long("serial,who,pref", lambda i, x, rank: [i, x * (rank < 5), rank]),
        [ranking[:4] for ranking in FULL],
    ),
    "grades beside places": (
        "voter,place,item,grade\n"
        + "".join(
            f"u{i},{place},{x},{9 - 2 * ranking.index(x)}\n"
            for i, ranking in enumerate(TRIOS)
            for place, x in enumerate(SHOWN[3][i], 1)
        ),
        TRIOS,
    ),
    "first to cut": (table("1st to cut,2nd to cut", lambda i, r: r[::-1], PAIRS), PAIRS),
    "nested ranks": (records("candidate", "stufe"), TOPS),
    "last choices": (table("Last choice 1,Last choice 2", lambda i, r: r[::-1], PAIRS), PAIRS),
}


@pytest.mark.parametrize("name", PLAIN)
def test_the_cells_settle_the_reading(name):
    text, lists = PLAIN[name]
    assert is_right(read(text), lists)


@pytest.mark.parametrize("name", DOUBTFUL)
def test_a_doubt_is_refused_with_the_right_reading_among_the_advice(name):
    text, lists = DOUBTFUL[name]
    assert any(is_right(data, lists) for data in advised(text))


@pytest.mark.parametrize(
    "text",
    [
        "who,oak,elm,ash\nr1,oak,,ash\nr2,,elm,\nr3,,elm,ash\nr4,oak,elm,\n",
        table(NUMBERED, lambda i, r: [x * (x in r) for x in ITEMS], TOPS),
        table(NUMBERED, lambda i, r: [["Off", "On"][x in r] for x in ITEMS], TOPS),
        table("id,Which do you prefer?", lambda i, r: [i, ";".join(sorted(r))], TOPS),
    ],
)
def test_ticked_boxes_are_no_rankings(text):
    with pytest.raises(rx.RankmixError, match="found no rankings"):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        pairs("a,b,winner", lambda a, b, won: [a, b, "<>"[won]]),
        table("home,away", lambda i, r: r, PAIRS),
        table("p1,p2,p3,p4,score1,score2", lambda i, r: [*r[:4], 21, i], FULL),
        lines(lambda i, r: {"ranking": [r]}),
    ],
)
def test_no_reading_is_offered_that_passes_over_the_verdict(text):
    assert advised(text) == []


def test_no_opinion_in_a_long_table_is_not_last():
    data = read(long("voter,item,rank", lambda i, x, n: [i, x, n if n < 5 else "Unsure"]))
    assert (data.to_lists(), data.unlisted) == ([r[:4] for r in FULL], "unseen")


def test_a_lone_numbered_column_of_numbers_is_refused():
    with pytest.raises(rx.RankmixError, match="found no rankings"):
        read(table("who,rank1", lambda i, r: [f"j{i}", r[0]], CODES))


@pytest.mark.parametrize("score", [lambda rank: 10.0 ** (3 * rank - 20), lambda r: 1 + r * 1e-12])
def test_scores_that_differ_little_are_not_each_others_mean(score):
    assert is_right(read(grid(score, FULL), best="low"), FULL)


def test_counts_may_be_grouped_by_spaces():
    data = read("count;1st;2nd\n1 017;oak;elm\n1 134;elm;oak\n2 500;oak;ash\n9;ash;elm\n")
    assert list(data.weights) == [1017, 1134, 2500, 9]


def test_a_file_that_joins_two_encodings_gets_a_note():
    data = read(io.BytesIO("ranking\nCafé > Thé\n".encode() + "Thé > Café\n".encode("cp1252")))
    assert any("not UTF-8" in note and "encoding=" in note for note in data.notes)


def test_an_item_is_refused_as_a_trait():
    text = grid(str, FULL, ",age", lambda i, r: [20 + i % 3])
    assert read(text, traits="age").traits.columns == ["age"]
    with pytest.raises(rx.RankmixError, match=r"'elm' holds an item's ranks.*among 'age'"):
        read(text, traits="elm")


def test_a_stream_of_contests_takes_the_counts_that_reading_does(tmp_path):
    rows = [(*sorted(pair), pair[0], 1 + row % 3) for row, pair in enumerate(PAIRS)]
    path, named = str(tmp_path / "x.parquet"), {"a": "x", "b": "y", "winner": "won"}
    pl.DataFrame(rows, ["x", "y", "won", "count"], orient="row").write_parquet(path)
    stream = inputs.Stream.of([path], named).scan(named, lambda *_: None)
    streamed, held = (rx.PlackettLuce.fit(data) for data in (stream, rx.read(path, **named)))
    assert streamed.log_likelihood == pytest.approx(held.log_likelihood, abs=1e-6)


def test_naming_the_task_changes_nothing_where_each_has_the_same_two_answers():
    text = table("task,judge,chosen", lambda i, _: [i // 2, f"j{i % 2}", 1 + i % 3 // 2], PAIRS)
    assert read(text, task="task") == read(text)


def test_a_transposed_table_of_nothing_but_row_numbers_is_refused():
    with pytest.raises(rx.RankmixError, match="no column of a voter"):
        read("rank\n1\n2\n3\n", transpose=True)
