"""spark-submit merge_job.py FOLDER OUTPUT"""

import sys

from pyspark.sql import SparkSession

import profdata.spark

if __name__ == "__main__":
    folder, output = sys.argv[1:]
    spark = SparkSession.builder.appName("profdata merge").getOrCreate()
    profdata.spark.merge(spark, folder).write(output)
