import gzip
import multiprocessing
import pickle
import re
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import oracles
import rankmix as rx

TRUTH = rx.ConcentricMallows(list("dbfaec"), [1.2, 0.1], [0.4, 0.6])
DATA = TRUTH.sample(3000, k=4, seed=1)


def write(directory, frame, rows=1000):
    for index, part in enumerate(frame.iter_slices(rows)):
        part.write_parquet(directory / f"part-{index}.parquet", row_group_size=300)
    return str(directory / "part-*.parquet")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write(tmp_path_factory.mktemp("scan"), DATA.to_polars())


@pytest.fixture
def dask(tmp_path):
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path / "dask"),
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


@given(oracles.polls(), st.integers(1, 4), st.sampled_from(["below", "unseen"]))
def test_any_batches_give_what_memory_gives(poll, size, unlisted):
    _, lists, weights = poll
    assume(any(lists))
    data = rx.Rankings.from_lists(lists, weight=weights, unlisted=unlisted)
    scan = rx.scan(data.to_polars().lazy(), batch_size=size)
    assert np.array_equal(
        scan.pairwise(), oracles.pair_counts(lists, weights, data.items, unlisted)
    )
    assert (scan.items, scan.unlisted, len(scan)) == (data.items, unlisted, len(lists))
    assert vars(scan._profile) == vars(data._profile)
    assert scan.sample(100) == data
    assert scan.passes == 1


@pytest.mark.parametrize("model", [rx.Mallows, rx.ConcentricMallows, rx.PlackettLuce])
def test_fits_equal_those_in_memory(files, model):
    ours, theirs = model.fit(rx.scan(files, batch_size=700)), model.fit(DATA)
    assert ours.model.consensus == theirs.model.consensus
    assert ours.model.parameters() == pytest.approx(theirs.model.parameters(), abs=1e-6)
    assert (ours.log_likelihood, ours.bic) == pytest.approx((theirs.log_likelihood, theirs.bic))
    assert "3,000 voters" in pickle.loads(pickle.dumps(ours)).summary()
    with pytest.raises(rx.RankmixError, match=r"ranking\.log_prob"):
        _ = ours.voters


def test_consensus_rules_take_one_pass(files):
    scan = rx.scan(files, "ranking")
    assert "not read yet" in repr(scan)
    assert (rx.borda(scan), rx.kemeny(scan)) == (rx.borda(DATA), rx.kemeny(DATA))
    assert scan.passes == 1
    assert rx.borda(scan, tail="next") == rx.borda(DATA, tail="next")


def test_paths_directories_and_other_formats(tmp_path):
    frame = DATA.to_polars().select(r="ranking", n=pl.col("voter") % 3)
    frame[:1000].write_parquet(tmp_path / "a [1].parquet")
    frame[1000:2000].write_ipc(tmp_path / "b [1].arrow")
    frame[2000:].write_ndjson(tmp_path / "c [1].jsonl")
    frame[:0].write_parquet(tmp_path / "empty.parquet")
    expected = rx.Rankings.from_lists(frame, weight="n")
    for source in (tmp_path / "*", sorted(tmp_path.iterdir()), frame, frame.to_dict()):
        assert rx.borda(rx.scan(source, weight="n", batch_size=400)) == rx.borda(expected)
    assert len(rx.scan(tmp_path)) == 1000


def test_a_folder_as_spark_writes_it(tmp_path):
    root, frame = tmp_path / "weight=7" / "out", DATA.to_polars()[["ranking"]]
    names = ["n=2/part", "n=1/part", "_temporary/0/part", "n=2/.part", "n=0/empty"]
    for name, rows in zip(
        names, [frame[:10], frame[10:40], frame, frame, pl.DataFrame()], strict=True
    ):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        rows.write_parquet(root / f"{name}.parquet")
        (root / f"{name}.jsonl.gz").write_bytes(gzip.compress(rows.write_ndjson().encode()))
    (root / "_SUCCESS").touch()
    (root / "n=0" / "none.jsonl").touch()
    expected = rx.Rankings.from_lists(frame[:40], weight=[2] * 10 + [1] * 30).pairwise()
    for source in (
        root,
        root / "**" / "*.parquet",
        root / "**" / "*.jsonl*",
        sorted(root.glob("n=*/part.parquet")),
    ):
        assert np.array_equal(rx.scan(source, weight="n").pairwise(), expected)
        assert rx.scan(source).describe().startswith("40 voters")
    assert len(rx.scan(root / "**")) == 80


def contests(rows=600):
    rng = np.random.default_rng(0)
    a = rng.integers(6, size=rows)
    return pl.DataFrame(
        {
            "left": [f"m{code}" for code in a],
            "right": [f"m{code}" for code in (a + rng.integers(1, 6, rows)) % 6],
            "won": rng.choice(["a", "b", "tie"], rows, p=[0.5, 0.3, 0.2]),
            "size_a": rng.normal(size=rows),
            "size_b": rng.normal(size=rows),
            "judge": rng.permutation(np.arange(rows) % 25),
            "prompt": np.arange(rows) % 300,
        }
    )


CONTESTS = {"a": "left", "b": "right", "winner": "won", "voter": "judge", "task": "prompt"}
CONTESTS |= {"features": {"size": ("size_a", "size_b")}}


@pytest.mark.parametrize("is_written", [False, True])
def test_contests_keep_their_ties_sides_features_and_ids(tmp_path, is_written):
    data = rx.Rankings.from_pairs(contests(), **CONTESTS)
    files = write(tmp_path, data.to_polars() if is_written else contests(), 250)
    scan = rx.scan(files, batch_size=7, **({} if is_written else CONTESTS))
    assert (scan.describe(), scan.features) == ("600 comparisons, 6 items, with ties", ["size"])
    assert (
        scan.sample(600)
        .to_polars()
        .equals(data.to_polars().drop("task").with_columns(voter=pl.int_range(600)))
    )
    assert [scan._ids(unit) for unit in ("voter", "task")] == [(25, True), (300, True)]


@pytest.mark.parametrize("on_dask", [False, True])
def test_a_leaderboard_and_ratings_with_effects_equal_those_in_memory(tmp_path, request, on_dask):
    data = rx.Rankings.from_pairs(contests(), **CONTESTS)
    executor = request.getfixturevalue("dask") if on_dask else None
    scan = rx.scan(write(tmp_path, contests(), 250), **CONTESTS, executor=executor)
    ours, theirs = (rx.PlackettLuce.fit(rows, effects=["first", "size"]) for rows in (scan, data))
    assert (ours.cluster, ours.bic) == (("voter", "task"), pytest.approx(theirs.bic))
    for cluster in (None, "row", "task"):
        for table in (rx.PlackettLuceFit.leaderboard, rx.PlackettLuceFit.coefficients):
            assert_frame_equal(table(ours, cluster=cluster), table(theirs, cluster=cluster))
    assert_frame_equal(rx.rate(scan).items, rx.rate(data).items, abs_tol=1e-6)


def test_late_items_late_ties_and_declared_items(tmp_path):
    lists = [[], ["m"], ["m"], ["z", "m"], [{"a", "z"}]]
    pl.DataFrame({"ranking": lists[:4]}).write_parquet(tmp_path / "0.parquet")
    rx.Rankings.from_lists(lists[4:]).to_polars().write_parquet(tmp_path / "1.parquet")
    for options in ({}, {"items": list("zyma")}, {"n_items": 5}):
        scan = rx.scan(tmp_path, batch_size=1, **options)
        data = rx.Rankings.from_lists(lists, **options)
        assert (scan.items, scan.notes, rx.borda(scan)) == (data.items, data.notes, rx.borda(data))
        assert rx.Mallows.fit(scan).bic == pytest.approx(rx.Mallows.fit(data).bic)


def test_many_items_get_sparse_pair_counts_in_a_pass_of_their_own():
    frame = rx.Mallows(range(5000), 0.001).sample(1500, k=4, seed=0).to_polars()
    scan = rx.scan(frame, batch_size=500)
    assert rx.borda(scan) == rx.borda(frame)
    assert (scan.n_items > 2048, scan.passes) == (True, 2)


def test_the_sample_stands_for_sorted_weighted_data_however_it_is_cut(tmp_path, monkeypatch):
    monkeypatch.setattr("rankmix.data.scanning.scan.BATCH_ROWS", 4096)
    frame = pl.DataFrame({"ranking": [[0, 1]] * 15_000 + [[1, 0]] * 5000})
    frame.with_columns(weight=np.repeat([1, 6], [15_000, 5000])).write_parquet(tmp_path / "a.pq")
    whole = rx.scan(tmp_path / "a.pq", batch_size=20_000).sample(10**6)
    assert len(whole) == 1024
    assert whole.weights.sum() == pytest.approx(45_000)
    assert whole.pairwise()[1, 0] == pytest.approx(30_000, rel=0.06)
    assert rx.scan(pl.scan_parquet(tmp_path / "a.pq"), batch_size=900).sample(10**6) == whole
    cut = rx.scan(tmp_path / "a.pq", batch_size=900).sample(10**6)
    assert cut.pairwise()[1, 0] == pytest.approx(30_000, rel=0.06)


def test_progress_is_reported(files, capsys):
    calls = []
    len(rx.scan(files, batch_size=600, progress=lambda *call: calls.append(call)))
    assert calls == [(done, 3000) for done in (0, 600, 1000, 1600, 2000, 2600, 3000)]
    len(rx.scan(pl.scan_parquet(files), progress=True))
    assert re.search(r"Pass 1 .*100%.*3,000 rows", capsys.readouterr().err)


def fit_with(source, executor, **options):
    scan = rx.scan(source, weight="w", batch_size=250, executor=executor, **options)
    fit = rx.ConcentricMallows.fit(scan)
    return fit.model, fit.log_likelihood


@pytest.fixture(scope="module")
def weighted(tmp_path_factory):
    """Files whose sums depend on their order, and their fit without an executor."""
    frame = DATA.to_polars().with_columns(w=np.random.default_rng(0).random(len(DATA)))
    files = write(tmp_path_factory.mktemp("weighted"), frame)
    return files, fit_with(files, None)


@pytest.fixture
def bad_files(tmp_path):
    lists = DATA.to_lists()
    lists[1777] = ["a", "b", "a"]
    return write(tmp_path, pl.DataFrame({"r": lists})), r"part-1\.parquet: row 777 lists 'a' twice"


def test_threads_give_the_same_bits(weighted):
    files, expected = weighted
    with ThreadPoolExecutor(3) as pool:
        assert fit_with(files, pool) == fit_with(pl.scan_parquet(files), pool) == expected


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    "start", sorted({"spawn", "fork"} & {*multiprocessing.get_all_start_methods()})
)
def test_processes_give_the_same_bits(weighted, bad_files, start):
    files, expected = weighted
    with ProcessPoolExecutor(2, multiprocessing.get_context(start)) as pool:
        with pytest.raises(rx.RankmixError, match=bad_files[1]):
            len(rx.scan(bad_files[0], executor=pool, batch_size=250))
        assert fit_with(files, pool) == fit_with(pl.scan_parquet(files), pool) == expected
        assert rx.PlackettLuce.fit(rx.scan(files, executor=pool)).converged


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_bits(weighted, bad_files, dask):
    psutil = pytest.importorskip("psutil")  # A dependency of distributed.
    files, expected = weighted
    victim = psutil.Process(dask.cluster.workers[0].pid)
    killed_at = []

    def kill_once(done, _):
        if done and not killed_at:
            victim.kill()
            killed_at.append(done)

    assert fit_with(files, dask, progress=kill_once) == expected
    assert killed_at == [250]
    deadline = time.monotonic() + 20  # The fit can end before the worker is reaped.
    while victim.is_running():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    with pytest.raises(rx.RankmixError, match=bad_files[1]):
        len(rx.scan(bad_files[0], executor=dask.get_executor(), batch_size=250))


def test_a_bad_row_is_named_by_file_and_row(bad_files):
    files, message = bad_files
    with pytest.raises(rx.RankmixError, match=message):
        rx.borda(rx.scan(files, batch_size=250))
    with pytest.raises(rx.RankmixError, match="the LazyFrame: row 1777 lists 'a' twice"):
        rx.borda(rx.scan(pl.scan_parquet(files), batch_size=250))
    with pytest.raises(rx.RankmixError, match=r"part-0\.parquet: row \d+ lists '.', which is not"):
        rx.borda(rx.scan(files, items=list("abcde")))


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-100], lambda data: b"", lambda data: data[:4] + bytes(900) + data[904:]],
    ids=["truncated", "empty", "overwritten"],
)
def test_a_damaged_file_is_named(tmp_path, damage):
    files, path = write(tmp_path, DATA.to_polars()[["ranking"]]), tmp_path / "part-1.parquet"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(rx.RankmixError, match=r"part-1\.parquet cannot be read"):
        rx.borda(rx.scan(files))
    with pytest.raises(rx.RankmixError, match="the LazyFrame cannot be read"):
        rx.borda(rx.scan(pl.scan_parquet(path)))


def test_files_that_disagree_or_change_are_refused(tmp_path):
    files = write(tmp_path, DATA.to_polars())
    scan = rx.scan(files)
    assert len(scan) == 3000
    DATA.to_polars().head(5).write_parquet(tmp_path / "part-2.parquet")
    with pytest.raises(rx.RankmixError, match=r"part-2\.parquet changed"):
        rx.Mallows.fit(scan)
    pl.DataFrame({"ranking": [[1, 2]]}).write_parquet(tmp_path / "part-2.parquet")
    with pytest.raises(rx.RankmixError, match=r"part-2\.parquet has labels such as 1, but"):
        len(rx.scan(files))


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("no-such-*.parquet", {}, r"'no-such-\*\.parquet' matches no file"),
        ([], {}, "give paths"),
        ([["a", "b"]], {}, "give paths"),
        ({"r": [[1]], "x": [1]}, {"column": "s"}, "'s' is not a column; the columns are 'r', 'x'"),
        ({"r": [[1]], "x": [1]}, {"column": "x"}, "column 'x' is of type Int64, not a list"),
        ({"r": [[1]], "x": [0]}, {"weight": "x"}, "every row has the weight 0"),
        ({"r": [[1], [1]], "x": [1, -1]}, {"weight": "x"}, "row 1 has the weight -1"),
        ({"r": [[1]]}, {"weight": [1]}, "the name of a column"),
        ({"r": [[1, 2]]}, {"n_items": 1}, "there are 2 different items"),
        ({"r": [[], []]}, {}, "no row ranks any item"),
        ({"r": pl.Series([], dtype=pl.List(pl.String))}, {}, "no rows"),
        ({"r": [[1]]}, {"a": "r"}, "both a= and b="),
        ({"x": [1, 2], "y": [2, 2]}, {"a": "x", "b": "y"}, "row 1 has 2 against itself"),
        ({"x": [1], "y": [2]}, {"a": "x", "b": "y", "winner": "z"}, "winner='z' is not a column"),
        ({"ranking": [[1]], "survey_weight": [2]}, {}, "cannot follow the column 'survey_weight'"),
        ({"r": [[1]]}, {"batch_size": 0}, "batch_size is 0"),
        ({"r": [[1]]}, {"executor": 4}, "executor is 4"),
    ],
)
def test_bad_arguments_are_named(source, options, message):
    with pytest.raises(rx.RankmixError, match=message):
        len(rx.scan(pl.LazyFrame(source) if isinstance(source, dict) else source, **options))
