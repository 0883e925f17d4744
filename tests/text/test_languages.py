import pytest

from textmill.languages import language, language_of
from textmill.runtime.schema import Schema
from textmill.tasks.translation import Translation

COLUMNS = {
    "en": ["en", "EN", "English", "en_US", "translation.en", "my_text_en", "id_en", "tr_en", "eng"],
    "de": ["de", "German", "Deutsch", "de-AT", "mt_de"],
    "ro": ["Romanian", "ro", "text_ro", "Romanian text"],
    "ca": ["ca_ES"],
    "el": ["Greek"],
    "id": ["id", "id_ID", "Indonesian"],
    "tl": ["tl"],
    "zh": ["zh_CN", "zh-Hans", "Chinese"],
    None: ["source", "target", "text_id", "my_text", "is_source"],
}


@pytest.mark.parametrize(("code", "columns"), COLUMNS.items())
def test_the_language_of_a_column(code, columns):
    assert [language_of(column) for column in columns] == [code] * len(columns)


def test_files_and_columns_know_the_same_names():
    assert [language(name) for name in ("Deutsch", "fra", "Romanian")] == ["de", "fr", "ro"]


def test_words_are_split_only_by_rules_that_spacy_has():
    task = Translation(Schema(task="translation", inputs=("Romanian",), target="Acholi"))
    assert task.usual_tokens(["words"], True) == {"kind": "words", "language": "ro"}
