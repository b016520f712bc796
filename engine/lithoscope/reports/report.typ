// Everything that users typed arrives as JSON strings, which Typst never reads as markup.
#let data = json("data.json")
#let (ink, pale, grey) = (rgb("#24445c"), rgb("#eef1f4"), rgb("#5a646c"))
#set document(title: data.title)
#set text(font: ("Noto Sans CJK SC", "DejaVu Sans"), size: 9.5pt, fill: rgb("#1d2327"))
#show regex("[‘’“”]"): set text(font: "DejaVu Sans")
#set page(paper: "a4", margin: (x: 18mm, y: 20mm), footer: context text(8pt, grey)[
  #data.title #h(1fr) #counter(page).display("1 / 1", both: true)
])
#set table(stroke: (x, y) => (bottom: 0.5pt + rgb("#d9dee2")), inset: (x: 5pt, y: 4.5pt))
#show heading: set text(13pt, ink)
#show heading: set block(above: 1.6em, below: 0.9em)

#grid(
  columns: (1fr, auto), align: horizon, gutter: 1em,
  [#text(21pt, ink, weight: "bold", data.title) \ #v(1pt) #text(grey, data.subtitle)],
  if data.logo != none { image(data.logo, height: 17mm, width: 50mm, fit: "contain") },
)
#line(length: 100%, stroke: 2pt + ink)

#for part in data.blocks {
  if part.kind == "heading" {
    heading(part.text)
  } else if part.kind == "paragraph" {
    block(sticky: true, part.text)
  } else if part.kind == "alert" {
    block(fill: rgb("#fff3cd"), inset: 8pt, width: 100%, part.text)
  } else if part.kind == "headlines" {
    grid(
      columns: (1fr,) * part.rows.len(), gutter: 5pt, fill: pale, inset: 9pt,
      ..part.rows.map(row => [#text(14pt, ink, weight: "bold", row.at(1)) \ #row.at(0)]),
    )
  } else if part.kind == "table" {
    set text(8.5pt)
    let longest = part.header.enumerate().map(((at, name)) => calc.max(
      ..name.split(" ").map(word => word.len()), ..part.rows.map(row => row.at(at).len()),
    ))
    table(
      columns: longest.map(length => (calc.min(length, 30) + 4) * 1fr),
      align: (x, y) => if part.right.at(x) { right } else { left },
      fill: (x, y) => if y == 0 { pale },
      table.header(..part.header.map(strong)),
      ..part.rows.flatten(),
    )
  } else if part.kind == "picture" {
    block(breakable: false, width: 100%, align(center, layout(room => {
      let wide = image(part.picture, width: room.width)
      if measure(wide).height > 140mm { image(part.picture, height: 140mm) } else { wide }
      text(grey, part.text)
    })))
  } else {
    let facts = {
      if part.title != "" { block(below: 0.6em, strong(part.title)) }
      set text(8.5pt)
      table(columns: (28mm, 1fr), ..part.rows.map(r => (text(grey, r.at(0)), r.at(1))).flatten())
    }
    block(breakable: part.picture == none, below: 1.4em, if part.picture == none { facts } else {
      grid(columns: (62mm, 1fr), gutter: 5mm, image(part.picture), facts)
    })
  }
}
