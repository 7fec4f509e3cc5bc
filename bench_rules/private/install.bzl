"""The action that installs a lock's wheels."""

visibility("private")

INSTALL_ATTRS = {
    "_install": attr.label(default = "//tools/install:wheels", cfg = "exec", executable = True),
    "_pip": attr.label(default = "@iree_bench_pip//:BUILD.bazel", allow_single_file = True),
}

def install_wheels(ctx, name, locks, options = [], outputs = []):
    """Writes the folder `<name>/site-packages`.

    Args:
      ctx: The context of a rule that has INSTALL_ATTRS.
      name: The environment's name.
      locks: Requirements files with hashes. The first whose wheels are on offer is used.
      options: More arguments for the installer.
      outputs: The files that those options write.

    Returns:
      The folder.
    """
    folder = ctx.actions.declare_directory(name + "/site-packages")
    args = ctx.actions.args()
    args.add(ctx.file._pip, format = "--pip=%s")
    args.add_all(locks, format_each = "--lock=%s")
    args.add_all([folder], format_each = "--folder=%s", expand_directories = False)
    ctx.actions.run(
        executable = ctx.executable._install,
        arguments = [args.add_all(options)],
        inputs = locks + [ctx.file._pip],
        outputs = [folder] + outputs,
        mnemonic = "IreeInstall",
        progress_message = "Installing the wheels of " + name.replace("%", "%%"),
        # It needs this machine's way to the package index, and pip's cache.
        execution_requirements = {"no-remote-exec": "", "no-sandbox": "", "requires-network": ""},
    )
    return folder
