"""Repositories that hold one remote file each, or the files of one model."""

load("@bazel_tools//tools/build_defs/repo:utils.bzl", "get_auth")
load(":pip.bzl", "PIP_ATTRS", "download_wheel", "file_url", "python", "repository_label")

visibility("//bench_rules/...")

_SHA256 = {"sha256": attr.string(doc = "The file's checksum. Leave it out once, and the error gives it.")}

_LABEL_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-+"

# What has another meaning in a URL's path, or isn't allowed there.
_QUOTED = {c: "%%%X" % hash(c) for c in " \"#<>[\\]^`{|}".elems()}

# Not attributes, which Bazel would watch even if no download failed.
_ASK_SERVER = Label(":ask_server.py")
_PYTHON = Label("@iree_bench_python//:ORIGINAL")
_RETRY_AFTER = Label("//tools/iree_bench/net:retry_after.py")

_BUILD = """\
package(default_visibility = ["//visibility:public"])

alias(name = {file}, actual = "file/" + {file})

alias(name = {name}, actual = {file}) if {name} != {file} else None
"""

_MODEL_BUILD = """\
filegroup(name = {name}, srcs = glob(["file/*"]), visibility = ["//visibility:public"])
"""

def _is_hex(text, length):
    return len(text) == length and not text.lower().lstrip("0123456789abcdef")

def _quote(path):
    """Quotes a part of a URL. What its author has quoted already stays as it is."""
    first, rest = path.split("%")[0], path.split("%")[1:]
    path = first + "".join([("%" if _is_hex(part[:2], 2) else "%25") + part for part in rest])
    return "".join([_QUOTED.get(c, c) for c in path.elems()])

def _try_download(rctx, urls, file, sha256, token):
    # Unlike `headers`, `auth` holds for these very URLs, and not for one that they redirect to.
    bearer = {"password": token, "pattern": "Bearer <password>", "type": "pattern"}
    auth = {url: bearer for url in urls} if token else get_auth(rctx, urls)
    return rctx.download(urls, "file/" + file, sha256 = sha256, executable = True, auth = auth, allow_fail = True)

def _ask_server(rctx, url, token):
    """What ask_server.py found, or nothing if it got no answer."""
    if not url.startswith(("http://", "https://")):
        return {}
    rctx.report_progress("Asking the server whether to wait and try again")
    tools = rctx.path(_RETRY_AFTER).dirname.dirname.dirname
    command = [rctx.read(_PYTHON), "-B", "-E", "-P", rctx.path(_ASK_SERVER), tools, url]
    result = rctx.execute(command, environment = {"AUTHORIZATION": "Bearer " + token if token else ""}, timeout = 900)
    return {} if result.return_code else json.decode(result.stdout)

def _fetch(rctx, urls, file, sha256, origin, token = "", if_refused = "Credentials go in .netrc."):
    name, sha256 = repository_label(rctx), sha256.lower()
    if sha256 and not _is_hex(sha256, 64):
        fail("%s: sha256 = %r isn't 64 hex digits. Leave it out once to get the right one." % (name, sha256))
    if not sha256 and all([url.startswith("http:") for url in urls]):
        fail("%s has no checksum, and Bazel won't use plain HTTP without one. Run sha256sum on a copy of %s that you trust, and add sha256." % (name, origin))
    result = _try_download(rctx, urls, file, sha256, token)
    remedy = "Correct the source, or the checksum if the file was meant to change."
    for url in urls:
        if result.success:
            break
        answer = _ask_server(rctx, url, token)
        if answer.get("too_long"):
            remedy = "The server asks for a wait of %s s, so build again later." % answer["too_long"]
        elif answer.get("status") in (401, 403) and not answer["waited"]:
            remedy = "The server refuses access. " + if_refused
            if token:  # It may have expired, and a public file needs none.
                result = _try_download(rctx, [url], file, sha256, token = "")
        elif answer.get("waited") or (token and answer.get("url", url) != url):
            result = _try_download(rctx, [answer["url"] if token else url], file, sha256, token)
    if not result.success:
        fail("%s: can't get %s%s. Bazel's warning above has the cause. %s" % (
            name,
            origin,
            " with sha256 " + sha256 if sha256 else "",
            remedy,
        ))
    if not sha256:
        fail("%s has no checksum. If you trust %s as it is now, add sha256 = %r" % (name, origin, result.sha256))

def _write_build(rctx, file):
    rctx.file("BUILD.bazel", _BUILD.format(file = repr(file), name = repr(repository_label(rctx)[1:])))

def _download(rctx, urls, file, origin):
    _fetch(rctx, urls, file, rctx.attr.sha256, origin)
    _write_build(rctx, file)

def _file_name(path):
    """The last part of a path or URL, with what a label can't hold replaced."""
    name = path.partition("?")[0].partition("#")[0].rpartition("/")[2]
    return "".join([c if c in _LABEL_CHARACTERS else "_" for c in name.elems()]) or "model"

def _url_file_impl(rctx):
    _download(rctx, [rctx.attr.url] + rctx.attr.mirrors, _file_name(rctx.attr.url), rctx.attr.url)

_URL_ATTRS = _SHA256 | {
    "mirrors": attr.string_list(doc = "URLs to try if `url` fails."),
    "url": attr.string(mandatory = True, doc = "Where the file is. Credentials come from .netrc."),
}

url_file = repository_rule(implementation = _url_file_impl, attrs = _URL_ATTRS)

def _hub_token(rctx):
    """From where huggingface_hub takes it. Not with getenv, which would write the token to disk."""
    variable = rctx.os.environ.get
    cache = variable("XDG_CACHE_HOME") or variable("HOME", "") + "/.cache"
    login = variable("HF_TOKEN_PATH") or (variable("HF_HOME") or cache + "/huggingface") + "/token"
    login = rctx.path(variable("HOME", "") + login[1:] if login.startswith("~/") else login)
    may_use_login = login.exists and variable("HF_HUB_DISABLE_IMPLICIT_TOKEN", "").upper() not in ["1", "ON", "TRUE", "YES"]
    token = variable("HF_TOKEN", "").strip() or (rctx.read(login, watch = "no").strip() if may_use_login else "")
    if [c for c in token.elems() if c < "!" or c > "~"]:  # Java's own complaint would quote it.
        fail("%s: HF_TOKEN, or else %s, holds more than a token. Correct it, or remove it." % (repository_label(rctx), login))
    return token

def _fetch_from_hub(rctx, path, file, sha256):
    # Not getenv: the checksum fixes the contents, so another mirror is no reason to fetch again.
    endpoint = (rctx.os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    revision = _quote(rctx.attr.revision).replace("/", "%2F")
    url = "/".join([endpoint, rctx.attr.repo, "resolve", revision, _quote(path)])
    if_refused = "If the model is private or gated, run `hf auth login`, or set HF_TOKEN to a token that may read it."
    _fetch(rctx, [url], file, sha256, url, _hub_token(rctx), if_refused)

def _huggingface_file_impl(rctx):
    file = _file_name(rctx.attr.path.replace("#", "_"))
    _fetch_from_hub(rctx, rctx.attr.path, file, rctx.attr.sha256)
    _write_build(rctx, file)

_HUB_ATTRS = {
    "repo": attr.string(mandatory = True, doc = "The repository, as `owner/name`."),
    "revision": attr.string(default = "main", doc = "A commit, a branch, or a reference such as `refs/pr/1`. Give a commit, so that the download still works when the branch moves on."),
}

_HUGGINGFACE_ATTRS = _SHA256 | _HUB_ATTRS | {"path": attr.string(mandatory = True, doc = "The file's path in the repository.")}

huggingface_file = repository_rule(implementation = _huggingface_file_impl, attrs = _HUGGINGFACE_ATTRS)

def _huggingface_model_impl(rctx):
    for path, sha256 in rctx.attr.files.items():
        _fetch_from_hub(rctx, path, _file_name(path.replace("#", "_")), sha256)
    rctx.file("BUILD.bazel", _MODEL_BUILD.format(name = repr(repository_label(rctx)[1:])))

_MODEL_ATTRS = _HUB_ATTRS | {
    "files": attr.string_dict(mandatory = True, allow_empty = False, doc = "Each file's sha256, by its path in the repository. `bench add hf://OWNER/NAME` writes them."),
}

huggingface_model = repository_rule(implementation = _huggingface_model_impl, attrs = _MODEL_ATTRS)

def _wheel_file_impl(rctx):
    wheel = download_wheel(rctx, rctx.attr.requirement, rctx.attr.python_version, rctx.attr.platforms)
    result = python(rctx, [rctx.path(rctx.attr._extract), wheel, rctx.attr.path, "wheel/member"])
    if result.return_code:
        fail("%s: %s" % (repository_label(rctx), result.stderr))
    _download(rctx, [file_url(rctx.path("wheel/member"))], _file_name(rctx.attr.path), "%s in %s" % (rctx.attr.path, rctx.attr.requirement))
    rctx.delete("wheel")

_WHEEL_ATTRS = _SHA256 | {
    "path": attr.string(mandatory = True, doc = "The file's path in the wheel. `sha256` is this file's."),
    "platforms": attr.string_list(
        default = ["manylinux_2_28_x86_64", "manylinux2014_x86_64"],
        doc = "The platform tags to accept. The wheel is never installed, so it needn't fit this machine.",
    ),
    "python_version": attr.string(default = "3.11", doc = "The Python whose wheel to take."),
    "requirement": attr.string(mandatory = True, doc = "The package, as `name==version`."),
}

wheel_file = repository_rule(
    implementation = _wheel_file_impl,
    attrs = _WHEEL_ATTRS | PIP_ATTRS | {"_extract": attr.label(default = ":extract_from_wheel.py")},
)

# By the name of the module extension's tag.
SOURCES = {
    "huggingface_file": struct(rule = huggingface_file, attrs = _HUGGINGFACE_ATTRS, doc = "A file on Hugging Face, or on the mirror that `$HF_ENDPOINT` names. `hf auth login` or `$HF_TOKEN` gives access to a private or gated one."),
    "huggingface_model": struct(rule = huggingface_model, attrs = _MODEL_ATTRS, doc = "The files of a [transformers or timm model](huggingface.md), fetched in the same way."),
    "url_file": struct(rule = url_file, attrs = _URL_ATTRS, doc = "A file at a URL."),
    "wheel_file": struct(rule = wheel_file, attrs = _WHEEL_ATTRS, doc = "A file inside a wheel, from the index that pip is set to use."),
}
