import pytest

from tests.corpus_files import read

STORY = "<p>Al built a <em>raft</em> in <a href='/1914'>1914</a>.</p><p>Bo sank\nit at once.</p>"
TEXT = "Al built a raft in 1914.\n\nBo sank it at once."


def text_of(tmp_path, name, content):
    [document] = read(tmp_path, name, content)
    return document.text


@pytest.mark.parametrize(
    "furniture",
    [
        "<script>document.write('<p>We count.</p>')</script><style>p { top: 0 }</style>",
        "<noscript>Turn it on.</noscript><template><p>Fill it.</p></template><!-- I cut it. -->",
        "<header>We tell tales.</header><nav>Go home.</nav><footer>We own it.</footer>",
        "<div role='navigation'>Go home.</div><aside>Read more.</aside>",
        "<div class='cookieBanner'>We use them.</div><div id='site-footer'>We own it.</div>",
        "<ul><li><a href='/a'>Sign in</a></li><li><a href='/b'>Read on</a> |</li></ul>",
        "<p hidden>It hid.</p><p style='DISPLAY: none'>It hid.</p>",
        "<form><label>Type it.</label><button>Send it.</button></form>",
        "<pre><code>run(it)</code></pre><iframe src='other.html'>Load it.</iframe>",
        f"<div id='comments'><article>{'I loved it. ' * 50}</article></div>",
    ],
    ids=lambda furniture: furniture[:20],
)
def test_a_page_loses_its_furniture(tmp_path, furniture):
    page = f"<title>Rafts</title><body>{furniture}<h1>Al Builds</h1>{STORY}{furniture}"
    [document] = read(tmp_path, "a.html", page)
    assert (document.name, document.text) == ("Rafts", TEXT)


@pytest.mark.parametrize(
    "page",
    [
        STORY,
        f"<body class='nav-open'><form><div class='has-sidebar'>{STORY}</div></form>",
        f"<div>We sell boats.</div><main>{STORY}</main>We sell oars.",
        f"<div class='content-sidebar-wrap'>{STORY}</div>",
        STORY.replace("<p>Bo", "<section id='sharing-the-raft'><p>Bo"),
        f"<main>{STORY.replace('</p><p>', '</p></main><main><p>')}</main>",
        f"<div class='consent'>{'We track you. ' * 9}</div>{STORY}",
        f"<main></main>{STORY}",
        f"<html><body></body></html>{STORY}",
        f"<?xml version='1.0' encoding='iso-8859-1'?><html><head><script src='a'/></head>{STORY}",
        f"<table><tr><td><a href='/'>Go home</a></td><td>{STORY}</td></tr></table>",
    ],
    ids=range(11),
)
def test_the_story_stays_whatever_holds_it(tmp_path, page):
    assert text_of(tmp_path, "a.html", page) == TEXT


def test_a_gutenberg_page_is_a_gutenberg_book(tmp_path):
    start, end = (
        f"<div>*** {word} OF THE PROJECT GUTENBERG EBOOK ***</div>" for word in ("START", "END")
    )
    page = f"<header>Anyone may copy it.{start}</header>{STORY}<footer>{end}It is free.</footer>"
    assert text_of(tmp_path, "a.html", page).strip() == TEXT


def test_a_page_that_is_too_deep_is_reported(tmp_path):
    [problem] = read(tmp_path, "a.html", "<div>" * 100_000 + "Al woke.")
    assert "does not parse" in problem.detail


MARKDOWN = """---
title: Al writes a note
---
# Al wakes

Al **woke**[^1] and ~~slept~~ [ran](http://example.org "He ran").
He typed `ls` &amp; left. ![He waves.](a.png)

<!-- I moved
this. -->
```python
print("It ran.")
```

    total = count(it)

> Bo *waited*.

- [x] Cy swept
- Di cooked

Later
-----

\tEd came _home_.

| Who | What |
|---|---|
| Flo | Flo sang. |

[^1]: He had slept.
"""


def test_markdown_loses_its_markup(tmp_path):
    assert text_of(tmp_path, "a.md", MARKDOWN).split("\n\n") == [
        "Al woke and ran.\nHe typed ls & left.",
        *("Bo waited.", "• Cy swept", "• Di cooked", "* * *", "Ed came home."),
        *("Who", "What", "Flo", "Flo sang."),
    ]


def test_a_rule_at_the_top_is_not_front_matter(tmp_path):
    text = "---\nAl woke.\n\n---\nBo left."
    assert text_of(tmp_path, "a.md", text) == "Al woke.\n\n* * *\n\nBo left."
