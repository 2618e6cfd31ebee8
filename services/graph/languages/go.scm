; Definitions

(function_declaration name: (_) @name result: (_)? @type body: (_)? @body) @define.function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: [
    (type_identifier) @owner (generic_type type: (_) @owner)
    (pointer_type [(type_identifier) @owner (generic_type type: (_) @owner)])]))
  name: (_) @name result: (_)? @type body: (_)? @body) @define.function
(method_elem name: (_) @name result: (_)? @type) @define.function
(type_spec type: (function_type result: (_)? @type) @define.function (#set! name "()") (#set! hidden))
([(func_literal result: (_)? @type body: (_) @body) (function_type result: (_)? @type)] @define.function (#set! closure))

(type_spec name: (_) @name type: (struct_type (field_declaration_list) @body)) @define.class
(type_spec name: (_) @name type: (interface_type "{" @body)) @define.interface
(type_spec name: (_) @name) @define.record
(type_alias name: (_) @name type: (_) @type) @define.type
(type_spec type: [(struct_type) (interface_type)] @mark.inline)
(struct_type) @define.class
(interface_type) @define.interface
[(func_literal) (function_type) (struct_type) (interface_type)] @expr.definition

(field_declaration !name type: (_) @bind.base)
(interface_type (type_elem . (_) @bind.base .))
(type_spec type: [(type_identifier) (qualified_type) (generic_type) (slice_type) (array_type) (map_type) (channel_type)]
  @bind.base (#set! hidden))

(type_parameter_declaration name: (_) @name @bind.generic type: (_) @type)
(method_declaration receiver: (parameter_list (parameter_declaration type: [
  (generic_type (type_arguments (type_elem (type_identifier) @name @bind.generic)))
  (pointer_type (generic_type (type_arguments (type_elem (type_identifier) @name @bind.generic))))])))

(_ parameters: (parameter_list [
  (parameter_declaration name: (_) @bind.parameter type: (_) @type)
  (parameter_declaration !name type: (_) @type) @bind.parameter]))
((variadic_parameter_declaration name: (_)? @name type: (_) @type) @bind.parameter
  (#set! variadic "_Slice") (#set! type "_Slice"))
(comment) @use.comment
(package_clause) @use.heading
([(function_declaration name: (_) @use.case) (method_declaration name: (_) @use.case)]
  (#match? @use.case "^(?:Test(?!Main$)|Benchmark|Fuzz|Example)(?![a-z])"))

; Variables

[(block) (if_statement) (for_statement) (expression_switch_statement) (type_switch_statement)
  (expression_case) (type_case) (default_case) (communication_case)] @scope.block

; Without its arguments, a generic receiver's fields keep the bounds that the type gives them.
(method_declaration receiver: (parameter_list (parameter_declaration name: (_) @name
  type: [(generic_type type: (_) @type) (pointer_type (generic_type type: (_) @type))]) @bind.variable))
(method_declaration receiver: (parameter_list (parameter_declaration name: (_) @name type: (_) @type) @bind.variable))
(_ result: (parameter_list (parameter_declaration name: (_) @name type: (_) @type) @bind.variable))

([(var_spec name: (_) @name) (const_spec name: (_) @name) (field_declaration name: (_) @name)] @bind.variable
  (#eq? @name "_") (#set! hidden))
(field_declaration name: (_) @name type: (_) @type) @bind.variable
((field_declaration !name type: [(type_identifier) @name (qualified_type name: (_) @name)
  (generic_type type: [(type_identifier) @name (qualified_type name: (_) @name)])] @type) @bind.variable (#set! hidden))
[(var_spec . name: (_) @name . value: (_) @value) (const_spec . name: (_) @name . value: (_) @value)] @bind.variable
(const_declaration (const_spec type: (_) @type value: (expression_list [(iota) (binary_expression (iota))]))
  (const_spec name: (identifier) @name !value) @bind.variable)
[(var_spec name: (identifier) @name type: (_)? @type) (const_spec (identifier) @name type: (_)? @type)] @bind.variable
[(short_var_declaration left: (_) @name right: (_) @value) (receive_statement left: (_) @name ":=" right: (_) @value)] @bind.variable
((range_clause left: (expression_list . (_) @name) ":=" right: (_) @value) @bind.variable (#set! through "_key"))
((range_clause left: (expression_list (_) (_) @name) ":=" right: (_) @value) @bind.variable (#set! through "_value"))
(type_switch_statement alias: (_) @name @bind.variable value: (_) @value)

; Imports

((package_clause (_) @name) @bind.variable (#set! owner "?"))
((import_spec !name path: (_ (_) @module)) @bind.import (#set! alias "?"))
((import_spec name: (dot) path: (_ (_) @module)) @bind.import (#set! alias "*"))
(import_spec name: [(package_identifier) @alias (blank_identifier)] path: (_ (_) @module)) @bind.import

; Narrowing

(type_switch_statement alias: (_) @name (type_case "case" . type: (_) @type . ":") @test.is)
(type_case (statement_list) @then) @test @flow.if

; Expressions

[(identifier) (type_identifier)] @use.name
(qualified_type name: (_) @use.label)

((call_expression function: (identifier) @_name arguments: (argument_list . (_) @type)) @expr.cast (#any-of? @_name "new" "make"))
(call_expression function: (index_expression operand: (_) @function index: (_) @type) arguments: (_) @arguments) @expr.call
(call_expression function: (_) @function type_arguments: (_)? @types arguments: (_) @arguments) @expr.call
(type_conversion_expression type: (generic_type type: (_) @function type_arguments: (_) @types) operand: (_) @argument) @expr.call
(composite_literal type: [(type_identifier) @function (qualified_type) @function
  (generic_type type: (_) @function type_arguments: (_) @types)]) @expr.call
[(composite_literal type: (_) @type) (type_conversion_expression type: (_) @type) (type_assertion_expression type: (_) @type)] @expr.cast

(selector_expression operand: (_) @object field: (_) @name) @expr.member
(qualified_type package: (_) @object name: (_) @name) @expr.member
(composite_literal type: [(type_identifier) (qualified_type) (generic_type) (struct_type)] @object
  body: (literal_value (keyed_element key: (literal_element (identifier) @name @expr.member))))
(literal_element (literal_value (keyed_element key: (literal_element (identifier) @use.label))))
(index_expression operand: (_) @object) @expr.index
(generic_type type: (_) @object type_arguments: (_) @arguments) @expr.index

((unary_expression operator: "<-" operand: (_) @value) @expr.await (#set! name "_key"))
[(unary_expression operand: (_) @value) (slice_expression operand: (_) @value) (binary_expression left: (_) @value operator: ["+" "-" "*" "/" "|" "&"])
  (parenthesized_expression (_) @value) (variadic_argument (_) @value)] @expr.same
[(pointer_type (_) @value) (parenthesized_type (_) @value) (negated_type (_) @value)] @expr.same
[(type_elem) (type_constraint)] @expr.union
([(slice_type element: (_) @value) (array_type element: (_) @value) (implicit_length_array_type element: (_) @value)]
  @expr.sequence (#set! type "_Slice"))
((map_type) @expr.sequence (#set! type "_Map"))
((channel_type) @expr.sequence (#set! type "_Chan"))

; Several results, and the second one that an index, an assertion or a channel may give.
(_ result: (parameter_list (parameter_declaration type: (_) @value) @expr.same))
(_ result: (parameter_list . [(parameter_declaration !name) (parameter_declaration . name: (_) . type: (_))] @value .) @expr.same)
(_ result: (parameter_list) @expr.sequence (#set! type "_Tuple") (#set! each "name"))
(short_var_declaration left: (expression_list . (_) . (_) .)
  right: (expression_list . [(index_expression) (type_assertion_expression) (unary_expression)] .) @expr.sequence (#set! type "_Tuple"))
(receive_statement left: (expression_list . (_) @value) @expr.same)
(expression_list . (_) @value .) @expr.same
((expression_list) @expr.sequence (#set! type "_Tuple"))
