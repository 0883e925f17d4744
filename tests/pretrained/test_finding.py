import json
import shutil

import pytest

from tests.pretrained.hub import commit_of, files_of
from tests.pretrained.tiny import borrowed, tickets
from tests.toys import number_pairs, trained
from textmill.errors import UserError
from textmill.pretrained.finding import find_pretrained

PICKLED = {"pytorch_model.bin": b"pickle", "modeling.py": b"code"}


def test_only_the_needed_files_are_downloaded_and_then_no_network_is_needed(hub, bert):
    hub.models["o/m"]["main"] |= PICKLED
    commit = commit_of(hub.models["o/m"]["main"])
    assert files_of(find_pretrained("o/m").download()) == files_of(bert)
    assert sorted(hub.downloaded) == sorted(files_of(bert))
    hub.unplug()
    assert find_pretrained("o/m", commit).revision == find_pretrained("o/m").revision == commit


@pytest.mark.parametrize("setting", ["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"])
def test_a_timeout_of_years_still_downloads(hub, bert, monkeypatch, setting):
    monkeypatch.setattr(f"huggingface_hub.constants.{setting}", 10**9)
    assert files_of(find_pretrained("o/m").download()) == files_of(bert)


def test_a_codec_holds_its_commit_and_trains_from_it_when_the_branch_has_moved(hub):
    first = hub.models["o/m"]["old"] = hub.models["o/m"]["main"]
    codec, examples = borrowed("o/m", *tickets(30))
    hub.models["o/m"]["main"] = first | {"model.safetensors": b"damaged"}
    assert codec.tokenize.revision == commit_of(first) != borrowed("o/m", *tickets(30))[0].tokenize.revision
    assert trained({"kind": "encoder"}, codec, examples, epochs=1)


def test_each_failure_has_its_own_message(hub):
    def message(name, revision=None):
        with pytest.raises(UserError) as raised:
            find_pretrained(name, revision).download()
        return str(raised.value)

    hub.models["o/gated"], hub.gated = hub.models["o/m"], {"o/gated"}
    assert "there is no model o/none on the hub" in message("o/none")
    assert "there is no model a/b/c on the hub" in message("a/b/c")
    assert "o/gated is gated. Accept its terms" in message("o/gated")
    assert "no such revision" in message("o/m", "v9")
    assert "there is no folder ./m" in message("./m")
    hub.status = 403
    assert "refused the model o/m, with the status 403" in message("o/m")
    hub.unplug()
    assert "not on this machine, and the hub cannot be reached" in message("o/m")


def test_pickled_weights_are_replaced_only_by_the_hubs_own_conversion(hub):
    whole = hub.models["o/m"]["main"]
    pickled = {name: content for name, content in whole.items() if name != "model.safetensors"} | PICKLED
    hub.models["o/m"] = {"main": pickled, "refs/pr/1": whole | {"x": b""}, "refs/pr/2": whole | PICKLED}
    hub.authors = {1: "stranger"}
    with pytest.raises(UserError, match="pickles, which can run code"):
        find_pretrained("o/m")
    hub.authors[2] = "SFconvertbot"
    found = find_pretrained("o/m")
    assert found.revision == commit_of(whole | PICKLED) and files_of(found.download()) == whole


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", None, "has no config.json"),
        ("config.json", b"{", "config.json of .* is damaged"),
        ("config.json", {"auto_map": {"AutoModel": "modeling.Own"}}, "needs code of its own"),
        ("config.json", {"model_type": "unheard-of"}, "transformers cannot build"),
        ("config.json", {"num_hidden_layers": 3}, "do not fit its config.json"),
        ("config.json", {"is_encoder_decoder": True}, "encoder takes an encoder of text"),
        ("model.safetensors", None, "pickles, which can run code"),
        ("model.safetensors", b"damaged", "weights of .* cannot be read"),
        ("tokenizer.json", None, "has no tokenizer"),
        ("tokenizer.json", b"{}", "tokenizer of .* cannot be read"),
    ],
)
def test_a_folder_that_is_no_sound_model_is_refused(bert, tmp_path, file, content, message):
    path = shutil.copytree(bert, tmp_path / "model") / file
    if content is None:
        path.unlink()
    else:
        path.write_bytes(
            content if isinstance(content, bytes) else json.dumps(json.loads(path.read_text()) | content).encode()
        )
    with pytest.raises(UserError, match=message):
        trained({"kind": "encoder"}, *borrowed(path.parent, *tickets(30)), epochs=1)


def test_an_encoder_is_no_translator(bert):
    with pytest.raises(UserError, match="is a bert model; seq2seq takes a translator of the Marian or T5 family"):
        borrowed(bert, *number_pairs(5), "translation")
