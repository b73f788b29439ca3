"""MapReduce jobs as tasks of Apache Airflow 3. It needs the extra `airflow`."""

from aioyarnmr.airflow.hook import MapReduceHook
from aioyarnmr.airflow.operator import MapReduceOperator
from aioyarnmr.airflow.trigger import MapReduceTrigger

__all__ = ["MapReduceHook", "MapReduceOperator", "MapReduceTrigger"]
