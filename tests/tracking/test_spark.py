import os
import shutil
import sys

import mlflow.pyfunc
import pytest

from mgcnn import Matcher, link
from mgcnn.inference.folder import save_model
from mgcnn.tracking.pyfunc import write_mlflow_model
from support.firms import firms, retyped
from support.models import SENTENCES, tiny_model
from support.training import long_test


@pytest.fixture
def spark(tmp_path, monkeypatch):
    sql = pytest.importorskip("pyspark.sql", reason='needs Spark: pip install ".[spark]"')
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark needs Java")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    settings = {"spark.driver.host": "127.0.0.1", "spark.ui.enabled": False, "spark.local.dir": str(tmp_path)}
    with sql.SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as session:
        yield session


@long_test
def test_spark_scores_each_partition_as_the_matcher_does(spark, tmp_path):
    save_model(tiny_model("classes"), tmp_path / "model", extras=write_mlflow_model)
    pairs = [(a, b) for a in SENTENCES[:5] for b in ("007", "NA", "", None, "同义 café", SENTENCES[5])]
    rows = spark.sparkContext.parallelize([(index, *pair) for index, pair in enumerate(pairs)], 3)
    frame = spark.createDataFrame(rows, "id long, text_a string, text_b string")

    match = mlflow.pyfunc.spark_udf(spark, "model/", env_manager="local")
    scored = sorted(frame.withColumn("match", match("text_a", "text_b")).select("id", "match.*").collect())

    matcher, texts = Matcher.load("model"), [(a, b or "") for a, b in pairs]
    assert [row.score for row in scored] == pytest.approx(matcher.score(texts), abs=1e-6)
    assert [row.label for row in scored] == matcher.predict(texts)


@long_test
def test_spark_links_each_partition_as_the_whole_table_was(spark):
    left, right = firms(60)[:40], retyped(firms(60)[20:])
    links = link(left, right)
    links.save("linker")
    rows = spark.sparkContext.parallelize([(index, *row.values()) for index, row in enumerate(right)], 3)
    frame = spark.createDataFrame(rows, ["id", *right[0]])

    partner = mlflow.pyfunc.spark_udf(spark, "linker/", env_manager="local")
    found = sorted(frame.withColumn("link", partner(*right[0])).select("id", "link.*").collect())

    assert [(row.left, row.id, row.probability) for row in found if row.left >= 0] == links.pairs
    assert [row.left for row in found[:20]] == list(range(20, 40))
