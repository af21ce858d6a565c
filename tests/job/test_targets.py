import sys

import pytest

from latchwork.cli.targets import UnusableInput, load_target

pytestmark = pytest.mark.usefixtures("project")


def test_a_file_as_windows_saves_it_finds_its_neighbour(project):
    folder = project / "我的 项目"
    folder.mkdir()
    (folder / "neighbour.py").write_text("N = 41")
    (folder / "my-app.py").write_bytes(b"\xef\xbb\xbfimport neighbour\r\nX = neighbour.N + 1\r\n")
    assert load_target(f"{folder}/my-app.py:X") == 42


def test_file_and_module_forms_give_the_same_object_of_a_package(project):
    (project / "shop").mkdir()
    (project / "shop/__init__.py").write_text("N = 1")
    (project / "shop/cart.py").write_text("from . import N\nclass Cart:\n class Item: pass")
    assert load_target("shop/cart.py:Cart.Item") is load_target("shop.cart:Cart").Item


def test_a_file_named_like_a_loaded_module_does_not_replace_it(project):
    (project / "json.py").write_text("class Mine: pass")
    assert load_target("json.py:Mine") is load_target("json.py:Mine")
    assert hasattr(sys.modules["json"], "loads")


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("", "app.py", "not of the form"),
        ("", "gone.py:X", "gone.py: no such file"),
        ("", "gone:X", "No module named 'gone'"),
        ("class Session: pass", "app.py:Sesion", "did you mean 'Session'"),
        ("\ndef f(:", "app.py:f", r"SyntaxError.*app.py, line 2"),
        ("\n\n1 / 0", "app.py:f", r"ZeroDivisionError.*app.py, line 3"),
        ("raise SystemExit(0)", "app:f", "SystemExit"),
    ],
)
def test_bad_targets_name_the_cause(project, source, target, message):
    (project / "app.py").write_text(source)
    with pytest.raises(UnusableInput, match=message) as caught:
        load_target(target)
    assert caught.value.exit_code == 2
