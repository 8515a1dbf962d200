"""Opens a profile's page in headless Chromium and asks it questions."""

import json
import os
import re
import shutil
import subprocess
from html import unescape
from pathlib import Path
from typing import Any

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--window-size=1200,900",
         "--host-resolver-rules=MAP * ~NOTFOUND"]

WATCH = """<script>
const problems = [];
addEventListener("error", (event) => problems.push(event.message));
addEventListener("securitypolicyviolation", (event) => problems.push(event.blockedURI));
</script>"""

ASK = """<script>{
const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((node) => node.textContent);
const rows = (table) => all(`${table} tbody tr`).map((row) => [...row.cells].map((cell) => cell.textContent));
const boxes = (selector) => all(selector).map((node) => node.getBoundingClientRect().toJSON());
const choose = (selector, value) => { one(selector).value = value; one(selector).dispatchEvent(new Event("change")); };
const hover = (node, x, y) => {
  const box = node.getBoundingClientRect();
  node.dispatchEvent(new MouseEvent("mousemove", {clientX: box.x + x * box.width, clientY: box.y + y * box.height}));
  return one("#tip").textContent;
};
const painted = () => {
  const { width } = one("#heat");
  const pixels = one("#heat").getContext("2d").getImageData(0, 0, width, width).data;
  return [...Array(width * width).keys()].filter((i) => pixels[4 * i + 3]).map((i) => [(i / width) | 0, i % width]);
};
const answers = {};
try { QUESTIONS } catch (error) { problems.push(String(error)); }
document.body.appendChild(document.createElement("output")).textContent = JSON.stringify([problems, answers]);
}</script>"""


def with_data(page: str, profile: dict[str, Any]) -> str:
    before, start, rest = page.partition('type="application/json">')
    return before + start + json.dumps(profile) + rest[rest.index("</script>"):]


def ask(page: str, directory: Path, **questions: str) -> dict[str, Any]:
    """Evaluates JavaScript expressions in the drawn page, in order. Fails on any error that the page raises."""
    chromium = shutil.which("chromium")
    assert chromium, "these tests need Chromium: install the Debian package chromium"
    script = ASK.replace("QUESTIONS", "".join(f"answers.{name} = ({code});\n" for name, code in questions.items()))
    copy = directory / "asked.html"
    copy.write_text(page.replace("<style>", WATCH + "<style>", 1) + script, encoding="utf-8")
    sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []  # Chromium refuses to start as root with it
    command = [chromium, *FLAGS, *sandbox, f"--user-data-dir={directory}/chromium", "--dump-dom", copy.as_uri()]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
    output = re.search(r"<output>(.*)</output>", result.stdout, re.DOTALL)
    assert output, result.stderr
    problems, answers = json.loads(unescape(output[1]))
    assert problems == []
    return dict(answers)
