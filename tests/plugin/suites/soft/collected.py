"""With Latchwork or without, the tests named `bad` fail or have an error, and no others."""

import logging
import unittest

import pytest

has_subtests = pytest.mark.skipif(pytest.version_tuple < (9,), reason="no subtests yet")


def test_bad_cleared_by_its_fixture(cleared):
    cleared.append("wrong")


def test_bad_funcarg(soft):
    soft.append("wrong")


def test_bad_node(request):
    request.node.soft = ["wrong"]


class TestInstance:
    def test_bad(self):
        self.soft = ["wrong"]


def test_good_after_those():
    pass


@pytest.fixture
def own():
    errors = []
    yield errors
    assert not errors


def test_bad_function_scope(own):
    own.append("wrong")


@pytest.fixture
def quiet(caplog, request):
    logging.warning("setup")
    yield
    assert not caplog.records
    assert request.param not in [record.message for record in caplog.get_records(request.param)]


@pytest.mark.parametrize("quiet", ["setup", "call"], indirect=True)
def test_bad_caplog(quiet):
    logging.warning("call")


@pytest.mark.parametrize("quiet", ["call"], indirect=True)
def test_good_caplog(quiet):
    logging.warning("other")


@has_subtests
def test_bad_subtest_after_a_skip(subtests):
    with subtests.test():
        pytest.skip()
    with subtests.test():
        raise LookupError


class Case(unittest.TestCase):
    @has_subtests
    def test_bad_subtest_after_a_skip(self):
        with self.subTest():
            self.skipTest("")
        with self.subTest():
            self.fail()

    def test_bad_cleanup(self):
        self.addCleanup(self.fail)

    @unittest.expectedFailure
    def test_good_expected(self):
        with self.subTest():
            self.fail()
