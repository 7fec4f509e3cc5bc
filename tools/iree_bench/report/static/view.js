// What the page shows. It is kept in the URL's fragment and nowhere else, so that links and Back work.

const view = {
  getAll: (name) => new URLSearchParams(location.hash.slice(1)).getAll(name),
  get: (name) => view.getAll(name)[0] ?? "",

  // A value is a string or a list of them. With `replace`, Back skips the state before.
  change(values, replace = false) {
    const parameters = new URLSearchParams(location.hash.slice(1));
    for (const [name, value] of Object.entries(values)) {
      parameters.delete(name);
      for (const each of [value].flat().filter(Boolean)) parameters.append(name, each);
    }
    const fragment = `#${parameters}`.replaceAll("%2F", "/").replaceAll("%3A", ":");
    if (fragment !== (location.hash || "#")) history[replace ? "replaceState" : "pushState"](null, "", fragment);
    render();
  },
};
