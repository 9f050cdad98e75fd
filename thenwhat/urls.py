"""Check the URLs that users give, and keep their credentials out of what is shown or stored."""

import re
from urllib.parse import urlsplit

_HIDDEN = "***"
_SCHEME = re.compile(r"[^:?]*://")
# Outside a web URL, a question mark with no key after it is a glob's.
_QUERY, _WEB_QUERY = re.compile(r"\?[\w.%-]{1,99}="), re.compile(r"[?#].")
_CLOSING_PUNCTUATION = ".,:;'\"`)>"


def redact(text: str) -> str:
    """Hide the credentials and the query of everything in the text that may be a URL."""
    return re.sub(r"\S+", lambda word: _redact_word(word[0]), text)


def _redact_word(word: str) -> str:
    scheme = _SCHEME.match(word)
    start = scheme.end() if scheme else 0
    end = max(start, len(word.rstrip(_CLOSING_PUNCTUATION)))
    rest = word[start:end]
    is_web = scheme is not None and not scheme[0].endswith(("s3://", "file://"))
    query = (_WEB_QUERY if is_web else _QUERY).search(rest)
    query_start = query.start() if query else len(rest)
    # An unescaped password may hold any of /?#@, so it runs to the last @.
    userinfo = rest.rpartition("@")[0]
    has_credentials = userinfo and re.match(r"[^/]*[:@]", rest) if scheme else ":" in userinfo
    if not (query or has_credentials):
        return word
    shown = (
        f"{_HIDDEN}{rest[len(userinfo) : query_start]}" if has_credentials else rest[:query_start]
    )
    return word[:start] + shown + (f"?{_HIDDEN}" if query else "") + word[end:]


def is_http_url(url: str) -> bool:
    """Whether it is well-formed. Do not quote one that is not: its secret could be anywhere."""
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    # In `user:12/34@host`, a client would take the password for a port and a path.
    is_ambiguous = ":" in parts.netloc and "@" in parts.path + parts.query + parts.fragment
    is_one_word = url.isprintable() and " " not in parts.netloc + parts.query
    return parts.scheme in ("http", "https") and has_host and is_one_word and not is_ambiguous
