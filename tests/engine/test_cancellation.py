import asyncio

import pytest

import latchwork


def test_a_task_is_cancelled_at_each_suspension_point():
    reached, seen = [], set()

    async def operation():
        for point in range(3):
            reached.append(point)
            await asyncio.sleep(0)
        reached.append("end")

    result = latchwork.sweep_cancellation(
        operation, latchwork.unobserved(lambda: seen.add(reached[-1]))
    )
    assert result.verdict == "proved"
    assert seen == {0, 1, 2, "end"}


@pytest.mark.parametrize("careful", [False, True])
def test_half_a_pair_is_found_and_replayed(careful):
    history = []

    async def call_tool():
        if not careful:
            history.append("call")
        await asyncio.sleep(0.01)
        history.extend(["call", "result"] if careful else ["result"])

    async def verify():
        assert len(history) % 2 == 0

    result = latchwork.sweep_cancellation(call_tool, verify, check=False)
    assert result.verdict == ("proved" if careful else "failed")
    if not careful:
        assert "is cancelled" in str(result)
        with pytest.raises(AssertionError, match="is cancelled"):
            latchwork.sweep_cancellation(call_tool, verify, token=result.failure.token)


def test_a_cancellation_that_arrives_with_the_result_is_tried_too():
    async def program():
        reply = asyncio.get_running_loop().create_future()
        asyncio.get_running_loop().call_later(1, lambda: reply.done() or reply.set_result("item"))

        async def receive():
            return await reply

        task = latchwork.cancel_anywhere(receive())
        await asyncio.wait([task])
        assert task.cancelled() == reply.cancelled(), "the item was lost"

    assert "the item was lost" in latchwork.explore(program, check=False).failure.message


@pytest.mark.parametrize("verify", [lambda: False, lambda: asyncio.sleep(0, result=False)])
def test_a_check_that_returns_false_is_a_failure(verify):
    result = latchwork.sweep_cancellation(lambda: asyncio.sleep(0), verify, check=False)
    assert result.verdict == "failed"


def test_it_is_refused_on_a_real_loop():
    async def program():
        latchwork.cancel_anywhere(asyncio.sleep(0))

    with pytest.raises(RuntimeError, match="only in code that Latchwork is running"):
        asyncio.run(program())
