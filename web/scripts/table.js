// A table that sorts by any column and starts with its first rows. It keeps both through updates.
// A column is {title, value(row)}, and perhaps format(value), cell(row), isText and bar(row).

class Table {
  order = null; // {title, sign}
  isWhole = false;

  constructor(title, firstRows = 12) {
    Object.assign(this, {
      title,
      firstRows,
      element: el("section.table", { "data-table": title }),
    });
  }

  // Columns of which nothing is known are left out, and so is a table without rows.
  update(columns, rows, remark) {
    this.columns = columns.filter(
      (column) => column && rows.some((row) => column.value(row) != null),
    );
    Object.assign(this, { rows, remark });
    this.element.hidden = rows.length === 0;
    this.draw();
  }

  sorted() {
    const column = this.columns.find(({ title }) => title === this.order?.title);
    if (!column) return this.rows;
    const compare = (a, b) =>
      typeof a === "number" && typeof b === "number"
        ? a - b
        : String(a).localeCompare(String(b), "en", { numeric: true });
    return [...this.rows].sort((left, right) => {
      const [a, b] = [column.value(left), column.value(right)];
      return a == null || b == null ? (a == null) - (b == null) : this.order.sign * compare(a, b);
    });
  }

  heading({ title, isText, bar }) {
    const first = isText ? 1 : -1;
    const sign = this.order?.title === title ? this.order.sign : 0;
    const sort = () => {
      this.order = sign === -first ? null : { title, sign: sign ? -first : first };
      this.draw();
    };
    return el(
      isText ? "th.text" : bar ? "th.barred" : "th",
      { scope: "col", "aria-sort": sign ? (sign > 0 ? "ascending" : "descending") : null },
      button(title, title, sort),
    );
  }

  cell(column, row) {
    const value = column.value(row);
    const content =
      column.cell?.(row, !this.order) ?? (column.format ? column.format(value) : (value ?? "–"));
    return el(column.isText ? "td.text" : "td", content, column.bar?.(row));
  }

  draw() {
    const rows = this.sorted().slice(0, this.isWhole ? Infinity : this.firstRows);
    const toggle = () => {
      this.isWhole = !this.isWhole;
      this.draw();
    };
    renew(
      this.element,
      [rows, this.rows.length, this.order, this.remark, this.isWhole],
      () => [
        el("div.heading", el("h2", this.title), el("span.quiet", this.remark)),
        el(
          "div.scroller",
          el(
            "table",
            { "aria-label": this.title },
            el(
              "thead",
              el(
                "tr",
                this.columns.map((column) => this.heading(column)),
              ),
            ),
            el(
              "tbody",
              rows.map((row) =>
                el(
                  "tr",
                  this.columns.map((column) => this.cell(column, row)),
                ),
              ),
            ),
          ),
        ),
        this.rows.length > this.firstRows &&
          el(
            "p.more",
            el("span.quiet", `${formatCount(rows.length)} of ${formatCount(this.rows.length)}`),
            button("more", this.isWhole ? "Show fewer" : "Show all", toggle),
          ),
      ],
    );
  }
}

const textColumn = (title, value, cell) => ({ title, value, cell, isText: true });
const numberColumn = (format) => (title, value) => ({ title, value, format });
const field = (key) => (row) => row[key];
