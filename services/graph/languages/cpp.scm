; What C++ adds to c.scm. It comes first.

(class_specifier) @read.record
(namespace_definition) @read.namespace
(using_declaration) @read.using
[(optional_parameter_declaration) (variadic_parameter_declaration)] @read.parameter
(for_range_loop) @read.loop

((namespace_alias_definition name: (_) @name (_) @value .) @bind.variable (#set! renames) (#set! hidden))
(template_declaration (alias_declaration name: (_) @name type: (_) @type)) @define.type
(template_declaration (alias_declaration) @mark.inline)
(alias_declaration name: (_) @name type: (_) @type) @define.type
((lambda_expression declarator: (_ (trailing_return_type (_) @type)) body: (_) @body) @define.function (#set! closure))
((lambda_expression body: (_) @body) @define.function (#set! closure))
(lambda_expression) @expr.definition
(lambda_capture_initializer left: (_) @name right: (_) @value) @bind.variable
(return_statement (_) @value) @bind.result
[(type_parameter_declaration (type_identifier) @name) (variadic_type_parameter_declaration (type_identifier) @name)
  (optional_type_parameter_declaration name: (_) @name)] @bind.generic
(base_class_clause [(type_identifier) (template_type) (qualified_identifier)] @bind.base)
((parameter_list "..." @bind.parameter) (#set! variadic "$Pointer"))
[(for_range_loop) (catch_clause)] @scope.block

; Constructions

(new_expression type: (_) @read.made)
(compound_literal_expression type: (_) @read.made)
(field_initializer . (_) @read.made)
(field_initializer . (field_identifier) @use.name)
((template_function name: (_) @_name arguments: (_ . (type_descriptor type: (_) @read.made)))
  (#any-of? @_name "make_unique" "make_shared" "make_optional" "allocate_shared"))
(new_expression type: (_) @type) @expr.cast

; `a::b::c` nests to the right, so each part is the member of the one before, and the whole is its last part.

(qualified_identifier scope: (_) @object name: [
  (identifier) @name @expr.member (type_identifier) @name @expr.member (field_identifier) @name @expr.member
  (template_type name: (_) @name @expr.member) (template_function name: (_) @name @expr.member)
  (template_method name: (_) @name @expr.member)
  (qualified_identifier scope: [(namespace_identifier) @name @expr.member (template_type name: (_) @name @expr.member)])])
(qualified_identifier !scope "::" @object name: [
  (identifier) @name @expr.member (type_identifier) @name @expr.member
  (template_type name: (_) @name @expr.member) (template_function name: (_) @name @expr.member)
  (qualified_identifier scope: [(namespace_identifier) @name @expr.member (template_type name: (_) @name @expr.member)])])
(nested_namespace_specifier . (namespace_identifier) @object . [
  (namespace_identifier) @name @expr.member (nested_namespace_specifier . (namespace_identifier) @name @expr.member)])
[(qualified_identifier name: (_) @value) (nested_namespace_specifier (_) @value .) (dependent_type (_) @value)
  (template_function name: (_) @value) (field_expression field: (qualified_identifier) @value)] @expr.same
(qualified_identifier scope: (namespace_identifier) @use.name)

; Expressions

((call_expression function: (template_function name: (_) @_name arguments: (_ . (_) @type))) @expr.cast
  (#any-of? @_name "static_cast" "dynamic_cast" "reinterpret_cast" "const_cast"))
(call_expression function: [
  (template_function arguments: (_) @types) (qualified_identifier name: (template_function arguments: (_) @types))
  (qualified_identifier name: (qualified_identifier name: (template_function arguments: (_) @types)))
  (field_expression field: (template_method arguments: (_) @types))] @function arguments: (_) @arguments) @expr.call
((template_type name: (_) @object arguments: (_) @arguments) @expr.index (#set! generic))
[(field_expression argument: (this) @value operator: "->" @expr.same) (pointer_expression argument: (this) @value) @expr.same]
(field_expression operator: "->" @object field: [(template_method name: (_) @name) (dependent_name (template_method name: (_) @name))]) @expr.member
(field_expression argument: (_) @object operator: "." field: [(template_method name: (_) @name) (dependent_name (template_method name: (_) @name))]) @expr.member
((structured_binding_declarator) @expr.sequence (#set! type "$Pointer"))
(decltype (_) @value) @expr.typeof
(this) @expr.self
