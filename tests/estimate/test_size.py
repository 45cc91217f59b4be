import tracemalloc

import numpy as np
import pytest

import kmtoolkit as km
from kmtoolkit._series import samples


def table(series, lag=3):
    return km.estimate(series, lag, (1, 2, 5), bins=20).to_frame().to_numpy()


def test_the_thread_count_changes_no_bit(ou, monkeypatch):
    monkeypatch.setattr(samples, "BLOCK", 1000)
    s, results = km.Series(ou(50_000, 0.1), 0.1), []
    for threads in (1, 2, 7):
        monkeypatch.setattr(samples, "cores", lambda threads=threads: threads)
        results.append(table(s).tobytes())
    assert len(set(results)) == 1


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i2", ">i4"])
def test_a_memory_map_of_any_type_gives_the_in_memory_result(ou, tmp_path, monkeypatch, dtype):
    x = np.round(100 * ou(20_000, 0.1)).astype(dtype).reshape(4, -1)
    x[1, 17] = -999
    np.save(tmp_path / "x.npy", np.asfortranarray(x))
    expected = table(km.Series(x.astype(float), 1, missing=-999))
    monkeypatch.setattr(samples, "BLOCK", 777)
    mapped = km.Series(np.load(tmp_path / "x.npy", mmap_mode="r"), 1, missing=-999)
    np.testing.assert_allclose(table(mapped), expected, rtol=1e-9)


def test_memory_does_not_grow_with_a_mapped_file(ou, tmp_path, monkeypatch):
    monkeypatch.setattr(samples, "cores", lambda: 2)
    x = ou(10**5, 0.1).astype("f4")
    table(km.Series(x, 1))
    np.save(tmp_path / "x.npy", np.tile(x, 100))
    tracemalloc.start()
    e = km.estimate(km.read(tmp_path / "x.npy", dt=1), orders=(1, 2, 4))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert e.counts.sum() == 10**7 - 1
    assert peak < 40e6


def test_dask_on_a_cluster_keeps_the_pairs_across_chunks(ou):
    da, distributed = pytest.importorskip("dask.array"), pytest.importorskip("distributed")
    x = ou(30_000, 0.1)
    x[9_999] = np.nan
    lazy = da.from_array(x, chunks=((10_000, 2, 0, 1, 997, *[1000] * 19),))
    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster),
        distributed.get_task_stream() as stream,
    ):
        result = table(km.Series(lazy, 1))
    np.testing.assert_allclose(result, table(km.Series(x, 1)), rtol=1e-9)
    assert len(stream.data) > 40


def test_dask_is_lazy_and_takes_runs_and_angles(ou):
    da = pytest.importorskip("dask.array")
    x = (3 * ou(6000, 0.1) % 7).reshape(3, -1)
    lazy = km.Series(da.from_array(x, chunks=(2, 300)), 1, period=7)
    np.testing.assert_allclose(table(lazy), table(km.Series(x, 1, period=7)), rtol=1e-9)
    unread = km.Series(da.from_array(np.append(x, -9999), chunks=999), 1)
    assert "6,001 samples" in repr(unread)
    with pytest.raises(km.InputError, match="missing=-9999"):
        km.estimate(unread)
