"""Repositories that hold one remote file each."""

load("@bazel_tools//tools/build_defs/repo:utils.bzl", "get_auth")
load(":pip.bzl", "PIP_ATTRS", "download_wheel", "file_url", "python", "repository_label")

visibility("//bench_rules/...")

_SHA256 = {"sha256": attr.string(doc = "The file's checksum. Leave it out once, and the error gives it.")}

_LABEL_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-+"

_BUILD = """\
package(default_visibility = ["//visibility:public"])

alias(name = {file}, actual = "file/" + {file})

alias(name = {name}, actual = {file}) if {name} != {file} else None
"""

def _is_hex(text, length):
    return len(text) == length and not text.lower().lstrip("0123456789abcdef")

def _download(rctx, urls, file, origin):
    name = repository_label(rctx)
    sha256 = rctx.attr.sha256.lower()
    if sha256 and not _is_hex(sha256, 64):
        fail("%s: sha256 = %r isn't 64 hex digits. Leave it out once to get the right one." % (name, sha256))
    if not sha256 and all([url.startswith("http:") for url in urls]):
        fail("%s has no checksum, and Bazel won't use plain HTTP without one. Run sha256sum on a copy of %s that you trust, and add sha256." % (name, origin))
    result = rctx.download(urls, "file/" + file, sha256 = sha256, executable = True, auth = get_auth(rctx, urls), allow_fail = True)
    if not result.success:
        fail("%s: can't get %s%s. Bazel's warning above has the cause. Correct the source, or the checksum if the file was meant to change." % (
            name,
            origin,
            " with sha256 " + sha256 if sha256 else "",
        ))
    if not sha256:
        fail("%s has no checksum. If you trust %s as it is now, add sha256 = %r" % (name, origin, result.sha256))
    rctx.file("BUILD.bazel", _BUILD.format(file = repr(file), name = repr(name[1:])))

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

def _huggingface_file_impl(rctx):
    # Not getenv: the checksum fixes the contents, so another mirror is no reason to fetch again.
    endpoint = rctx.os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    url = "/".join([endpoint, rctx.attr.repo, "resolve", rctx.attr.revision, rctx.attr.path.replace(" ", "%20")])
    _download(rctx, [url], _file_name(rctx.attr.path), url)

_HUGGINGFACE_ATTRS = _SHA256 | {
    "path": attr.string(mandatory = True, doc = "The file's path in the repository."),
    "repo": attr.string(mandatory = True, doc = "The repository, as `owner/name`."),
    "revision": attr.string(default = "main", doc = "A commit or a branch. Give a commit, so that the download still works when the branch moves on."),
}

huggingface_file = repository_rule(implementation = _huggingface_file_impl, attrs = _HUGGINGFACE_ATTRS)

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
    "huggingface_file": struct(rule = huggingface_file, attrs = _HUGGINGFACE_ATTRS, doc = "A file on Hugging Face, or on the mirror that `$HF_ENDPOINT` names."),
    "url_file": struct(rule = url_file, attrs = _URL_ATTRS, doc = "A file at a URL."),
    "wheel_file": struct(rule = wheel_file, attrs = _WHEEL_ATTRS, doc = "A file inside a wheel, from the index that pip is set to use."),
}
