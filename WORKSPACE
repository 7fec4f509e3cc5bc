workspace(name = "rules_iree_bench")

load("//bench_rules:dependencies.bzl", "iree_bench_dependencies")

iree_bench_dependencies()

load("//bench_rules:repositories.bzl", "iree_bench_repositories")

iree_bench_repositories()

load("//models:sources.bzl", "catalog_repositories")

catalog_repositories()
