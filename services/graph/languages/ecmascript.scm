; What JavaScript and TypeScript have in common. Their own files come first.

; Definitions

((call_expression
  function: [(identifier) @_name (member_expression object: (identifier) @_name)
    (call_expression function: (member_expression object: (identifier) @_name))]
  arguments: (arguments . [(string) (template_string)] @name
    [(arrow_function body: (_) @body) (function_expression body: (_) @body)] @define.test)) @call
  (#any-of? @_name "it" "test" "describe" "suite" "context" "specify") (#set! closure))
(class_declaration name: (_) @name body: (_) @body) @define.class
((class name: (_)? @name body: (_) @body) @define.class (#set! expression))
(object) @define.object
[(arrow_function) (function_expression) (generator_function) (class) (object)] @expr.definition

; A function around a whole script, which is called at once, is read as the script's top level.
(program (expression_statement [
  (call_expression function: [
    (parenthesized_expression [(function_expression) (arrow_function)] @mark.inline)
    (member_expression object: (parenthesized_expression (function_expression) @mark.inline))])
  (parenthesized_expression (call_expression function: (function_expression) @mark.inline))
  (unary_expression (call_expression function: (function_expression) @mark.inline))]))

((method_definition "get") @mark.flag (#set! flag "property"))
((method_definition "set") @mark.flag (#set! flag "setter"))
((method_definition "static") @mark.flag (#set! flag "static"))
([(method_definition "async") (function_declaration "async") (function_expression "async") (arrow_function "async")]
  @mark.wrapped (#set! type "Promise") (#set! name "$awaited"))
(export_statement (decorator) @bind.decorator)

(arrow_function parameter: (_) @bind.parameter)
(return_statement (_) @value .) @bind.result
((yield_expression "yield" . (_) @value) @bind.result (#set! type "Iterable"))
(object (spread_element (_) @value) @bind.base)
(comment) @use.comment

; Exports

((export_statement "default" declaration: (_ name: (_) @value)) @bind.export (#set! alias "default"))
(export_statement declaration: (_ name: (_)) @mark.exported)
(export_statement declaration: (_ (variable_declarator) @mark.exported))
((export_statement value: (_) @value) @bind.variable (#set! name "default") (#set! export))
(export_statement (export_clause (export_specifier name: (_) @value alias: (_)? @alias) @bind.export) !source)
(export_statement (export_clause) source: (string (string_fragment) @module)) @bind.import
((export_specifier name: (_) @name alias: (_)? @alias) @bind.import (#set! exported))
((export_statement (namespace_export (_) @alias) source: (string (string_fragment) @module)) @bind.import (#set! exported))
((export_statement "*" @alias source: (string (string_fragment) @module)) @bind.import (#set! exported))

((assignment_expression left: (member_expression) @_target right: (_) @value) @bind.variable
  (#eq? @_target "module.exports") (#set! name "exports") (#set! export "=") (#set! outermost))
((assignment_expression left: (member_expression object: (_) @_owner property: (_) @name) right: (_) @value) @bind.variable
  (#any-of? @_owner "exports" "module.exports") (#set! export) (#set! outermost))

; Imports

(import_statement source: (string (string_fragment) @module)) @bind.import
(import_clause (identifier) @alias @bind.import (#set! name "default"))
(namespace_import (_) @alias) @bind.import
(import_specifier name: (_) @name alias: (_)? @alias) @bind.import

; Variables

[(statement_block) (for_statement) (for_in_statement) (catch_clause) (switch_body)] @scope.block

((for_in_statement left: (_) @name "of" right: (_) @value) @bind.variable (#set! through "element"))
(for_in_statement left: (_) @name "in") @bind.variable
(catch_clause parameter: (_) @name @bind.variable)
(object (pair key: [(property_identifier) @name (string (string_fragment) @name)] value: (_) @value) @bind.variable)
(shorthand_property_identifier) @name @value @bind.variable

((assignment_expression
  left: (member_expression object: (member_expression object: (identifier) @owner property: (_) @_via) property: (_) @name)
  right: (_) @value) @bind.variable (#eq? @_via "prototype") (#set! outermost))
((assignment_expression left: (member_expression object: (identifier) @name property: (_) @_via) right: (object) @value)
  @bind.variable (#eq? @_via "prototype") (#set! outermost) (#set! extends))
((assignment_expression left: (member_expression object: (identifier) @owner property: (_) @name)
  right: [(function_expression) (arrow_function) (class) (assignment_expression)] @value) @bind.variable
  (#not-any-of? @owner "module" "exports") (#set! outermost))
((assignment_expression left: (member_expression object: (identifier) @owner property: (_) @_via)
  right: [(new_expression constructor: (_) @value)
    (call_expression arguments: (arguments . (member_expression object: (_) @value)))]) @bind.base (#eq? @_via "prototype"))
((call_expression function: [(identifier) @_name (member_expression property: (_) @_name)]
  arguments: [(arguments . (identifier) @owner . (_) @value .)
    (arguments . (member_expression object: (identifier) @owner) . (member_expression object: (_) @value) .)]) @bind.base
  (#any-of? @_name "inherits" "setPrototypeOf"))
((assignment_expression left: (_) @name right: (_) @value) @bind.variable (#set! assign))
((augmented_assignment_expression left: (_) @name operator: ["??=" "||="] right: (_) @value) @bind.variable (#set! assign))

; Narrowing

(binary_expression left: (_) @name operator: "instanceof" right: (_) @type) @test.is
(call_expression function: (_) @function arguments: (arguments . [(identifier) (member_expression)] @name)) @test.is
(unary_expression operator: "!" argument: (_) @value) @test.not
(binary_expression left: (_) @left operator: "&&" right: (_) @right) @test.and
(binary_expression left: (_) @left operator: "||" right: (_) @right) @test.or
(if_statement condition: (_) @test consequence: (_) @then) @flow.if
(while_statement condition: (_) @test body: (_) @then) @flow.if
(ternary_expression condition: (_) @test consequence: (_) @then) @flow.if

; Expressions

[(identifier) (shorthand_property_identifier)] @use.name

((call_expression function: (identifier) @_name arguments: (arguments . (string (string_fragment) @module))) @expr.module
  (#eq? @_name "require"))
(call_expression function: (import) arguments: (arguments . (string (string_fragment) @module))) @expr.module
((member_expression) @expr.module (#eq? @expr.module "module.exports"))
((member_expression object: (identifier) @expr.module) (#eq? @expr.module "exports"))
((member_expression object: (_) @type property: (_) @_name) @expr.cast (#eq? @_name "prototype"))
((member_expression object: (_) @value property: (_) @_name) @expr.class_of (#eq? @_name "constructor"))
(member_expression object: (_) @object property: (_) @name) @expr.member
(subscript_expression object: (_) @object index: (string (string_fragment) @name)) @expr.member
(subscript_expression object: (_) @object index: (_) @argument) @expr.index
(this) @expr.self
(super) @expr.super

((array) @expr.sequence (#set! type "$Tuple") (#set! alike "Array"))
((array_pattern) @expr.sequence (#set! type "Array"))
(object_pattern) @expr.fields
(pair_pattern key: (_) @name value: (_) @value) @expr.keyword
[(spread_element (_) @value) (rest_pattern (_) @value)] @expr.spread
[(assignment_pattern left: (_) @value) (object_assignment_pattern left: (_) @value)] @expr.same
[(parenthesized_expression (_) @value .) (sequence_expression (_) @value .) (assignment_expression right: (_) @value)] @expr.same
(augmented_assignment_expression operator: ["??=" "||="] right: (_) @value) @expr.same
(ternary_expression consequence: (_) @value alternative: (_) @value) @expr.union
(binary_expression operator: ["||" "??"]) @expr.union
(binary_expression operator: "&&" right: (_) @value) @expr.same
((await_expression (_) @value) @expr.await (#set! name "$awaited"))
