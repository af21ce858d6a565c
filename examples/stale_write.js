// node examples/stale_write.js | latchwork audit - --model latest-wins
const log = (op, args, result) => console.log(JSON.stringify({ object: "chat-1", op, args, result }));
const history = [];
async function send(id, question, delay) {
  log("begin", [id, question], "STARTED");
  const answer = await new Promise((reply) => setTimeout(reply, delay, `answer to ${question}`));
  history.push([question, answer]); // The bug: this request may no longer be the latest.
  log("complete", [id, answer], "COMMITTED");
}
send("A", "first", 20);
send("B", "second", 0);
