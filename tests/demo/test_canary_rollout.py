from taskbay.demo.agents.canary_rollout import GRAPH, SAMPLE
from tests.support.api import text_of


def test_the_graph_asks_again_after_a_typed_reply_and_outlives_its_checkpoint(server, sdk_agent):
    capabilities = SAMPLE.card["capabilities"] | {"streaming": True}
    remote = sdk_agent(SAMPLE.executor, capabilities=capabilities)
    api = server.api
    agent = api.connect(remote.url)
    task = api.wait_for_state(api.start(agent, "Roll out"), "input_required")

    api.start(agent, "Yes", taskId=task["id"])
    api.wait_until(
        f"/api/tasks/{task['id']}",
        lambda it: text_of(it["messages"][-1]) == "Please choose one of the buttons.",
    )
    GRAPH.checkpointer.delete_thread(remote.messages[0]["contextId"])
    api.command(agent, parts=[{"data": {"action": "approve"}}], taskId=task["id"])
    assert "all traffic" in text_of(api.wait_for_state(task, "completed")["messages"][-1])
