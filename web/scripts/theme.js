// Light, dark and print. The colours are in the style sheets, and canvases ask for them here.

const theme = {
  isPrinting: false,
  onchange: () => {},
  values: new Map(),

  get(name) {
    if (!this.values.has(name)) {
      this.values.set(
        name,
        getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim(),
      );
    }
    return this.values.get(name);
  },

  start() {
    const root = document.documentElement;
    const system = matchMedia("(prefers-color-scheme: dark)");
    const toggle = document.getElementById("theme");
    let wantsDark = null;
    const apply = () => {
      const isDark = !this.isPrinting && (wantsDark ?? system.matches);
      root.dataset.theme = isDark ? "dark" : "light";
      root.classList.toggle("printing", this.isPrinting);
      toggle.textContent = isDark ? "Light theme" : "Dark theme";
      this.values.clear();
      this.onchange();
    };
    toggle.hidden = false;
    toggle.addEventListener("click", () => {
      wantsDark = root.dataset.theme !== "dark";
      apply();
    });
    system.addEventListener("change", apply);
    for (const name of ["beforeprint", "afterprint"]) {
      addEventListener(name, () => {
        this.isPrinting = name === "beforeprint";
        apply();
      });
    }
    apply();
  },
};
