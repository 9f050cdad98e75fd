"""A page in a real browser. Ours have no script, so one around them does the clicking."""

import html
import json
import os
import re
import subprocess

from tests.needs import program

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)
_READER = """<meta charset="utf-8"><pre></pre><script>
{script}
function show(page) {{
  document.querySelector("pre").textContent = JSON.stringify({{
    ...read(page),
    title: page.title,
    foreign: page.querySelectorAll("script, img, link, [src], [href]:not([href^='#'])").length,
    text: page.body.innerText,
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
  }});
}}
</script><iframe width="380" height="600" src="page.html" onload="show(this.contentDocument)">
</iframe>"""


def read_in_a_browser(page, script, folder):
    """On a phone's screen. The script defines `read(page)`, whose findings are added."""
    (folder / "page.html").write_text(page, "utf-8")
    (reader := folder / "reader.html").write_text(_READER.format(script=script), "utf-8")
    command = [program("chromium"), *_FLAGS.split(), f"--user-data-dir={folder / 'user'}"]
    command += ["--allow-file-access-from-files", *["--no-sandbox"] * (os.geteuid() == 0)]
    done = subprocess.run([*command, reader.as_uri()], capture_output=True, timeout=300, check=True)
    return json.loads(html.unescape(re.findall("<pre>(.*?)</pre>", done.stdout.decode())[0]))
