"""Running a query over a Parquet dataset on Spark, which its own configuration points at a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agentscope.errors import AgentscopeError
from agentscope.export.dataset import views_named_in
from agentscope.report.query import Result
from agentscope.store.opening import first_line


@contextmanager
def spark_query(dataset: str, query: str) -> Iterator[Result]:
    """`dataset` is a path or URL that the cluster can read."""
    try:
        from pyspark.errors import PySparkException
        from pyspark.sql import SparkSession
    except ImportError as error:
        raise AgentscopeError(
            "--engine spark needs PySpark. Install the release that your cluster runs: pip install pyspark"
        ) from error
    try:
        builder = SparkSession.builder.appName("agentscope").config("spark.sql.session.timeZone", "UTC")
        with builder.getOrCreate() as spark:
            for view in views_named_in(query):
                reader = spark.read.option("mergeSchema", "true")  # earlier releases wrote fewer columns
                reader.parquet(f"{dataset.rstrip('/')}/{view}").createOrReplaceTempView(view)
            frame = spark.sql(query)
            yield Result(frame.columns, ([_plain(value) for value in row] for row in frame.toLocalIterator()))
    except PySparkException as error:
        raise AgentscopeError(f"Spark: {first_line(error)}") from error


def _plain(value: Any) -> Any:
    """As DuckDB would give it: a struct as a dict, and binary as bytes."""
    if hasattr(value, "asDict"):
        return value.asDict(recursive=True)
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return bytes(value) if isinstance(value, bytearray) else value
