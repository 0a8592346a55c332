import pyarrow as pa
import pyarrow.parquet as pq

from traitscope.spark import tasks
from traitscope.spark.tables import files_of, read_table, write_table
from traitscope.store.location import Location


def test_jobs_of_alternating_sizes_are_dealt_evenly(spark):
    sizes = [24, 8] * 50
    hands = tasks.dealt(spark.sparkContext, sizes)
    loads = [sum(sizes[place] for place in hand) for hand in hands]
    assert sorted(place for hand in hands for place in hand) == list(range(100))
    assert len(hands) > 1
    assert max(loads) - min(loads) <= 8


def test_a_files_batches_hold_the_same_rows_whichever_columns_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "_BATCH_ROWS", 300)
    table = pa.table({"id": range(1000), "text": [f"post {n}" for n in range(1000)]})
    pq.write_table(table, tmp_path / "posts.parquet", row_group_size=70)
    file = tasks.TableFile(3, Location.of(tmp_path / "posts.parquet"))

    few, every = (dict(file.batches(columns)) for columns in (["id"], ["id", "text"]))
    assert len(few) > 3
    assert few == {name: batch.select(["id"]) for name, batch in every.items()}
    assert pa.Table.from_batches(every.values()) == table


def test_only_rows_straight_from_files_stand_for_those_files(spark, tmp_path):
    file, table = Location.of(tmp_path / "ids.parquet"), pa.table({"id": [1, 2, 3]})
    pq.write_table(table, file.address)
    rows = read_table(spark, [file], table.schema)
    assert files_of(rows, Location.of(tmp_path / "unused")) == [file]

    written = files_of(rows.where("id > 1"), Location.of(tmp_path / "filtered"))
    assert pq.read_table([each.address for each in written])["id"].to_pylist() == [2, 3]


def test_times_are_stored_in_utc_and_the_sessions_own_way_is_kept(spark, tmp_path):
    spark.conf.set("spark.sql.parquet.outputTimestampType", "INT96")
    rows = spark.sql("SELECT timestamp_seconds(0) AS created_at")
    (file,) = write_table(rows, Location.of(tmp_path / "times"))
    assert pq.read_schema(file.address).field(0).type == pa.timestamp("us", "UTC")
    assert spark.conf.get("spark.sql.parquet.outputTimestampType") == "INT96"
