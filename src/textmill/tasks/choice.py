"""Which task a source's columns make."""

from textmill.runtime.schema import Schema
from textmill.tasks.classification import NumberClassification, TextClassification
from textmill.tasks.task import Task
from textmill.tasks.translation import Translation


def task_of(schema: Schema) -> Task:
    if schema.task == "translation":
        return Translation(schema)
    return NumberClassification(schema) if schema.numeric else TextClassification(schema)
