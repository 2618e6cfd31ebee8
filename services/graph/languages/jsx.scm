; An element is a call of its component. A name in lower case is a tag of HTML.
([(jsx_opening_element name: (_) @function) (jsx_self_closing_element name: (_) @function)] @expr.call
  (#match? @function "^[^a-z]|[.]"))
[(jsx_opening_element name: (identifier) @use.label) (jsx_self_closing_element name: (identifier) @use.label)
  (jsx_closing_element name: (_) @use.label)]
