; Definitions. A method is looked up as `name()`, so that a variable of its name does not hide it.

((interface_body (method_declaration type: (_) @type name: (_) @name !body) @define.function) (#set! key "{}()") (#set! alias "()"))
([(method_declaration type: (_) @type name: (_) @name body: (_)? @body)
  (annotation_type_element_declaration type: (_) @type name: (_) @name)] @define.function (#set! key "{}()"))
(record_declaration parameters: (formal_parameters (formal_parameter type: (_) @type name: (_) @name) @define.function)
  (#set! key "{}()"))
([(constructor_declaration name: (_) @name body: (_) @body) (compact_constructor_declaration name: (_) @name body: (_) @body)]
  @define.function (#set! key "new"))
((lambda_expression body: (_) @body @result) @define.function (#set! closure))
(lambda_expression) @expr.definition
((method_declaration (modifiers "static")) @mark.flag (#set! flag "static"))

[(class_declaration name: (_) @name body: (_) @body) (enum_declaration name: (_) @name body: (_) @body)
  (record_declaration name: (_) @name body: (_) @body) (enum_constant name: (_) @name body: (_) @body)] @define.class
[(interface_declaration name: (_) @name body: (_) @body) (annotation_type_declaration name: (_) @name body: (_) @body)] @define.interface
(object_creation_expression (class_body) @body @define.class)

(superclass (_) @bind.base)
[(super_interfaces (type_list (_) @bind.base)) (extends_interfaces (type_list (_) @bind.base))]
(object_creation_expression type: (_) @value (class_body) @bind.base)
(enum_declaration "enum" @value body: (_) @bind.base (#set! hidden))
(enum_declaration name: (_) @value body: (enum_body (enum_constant body: (_) @bind.base)))
(type_parameter (type_identifier) @name (type_bound)? @type) @bind.generic

[(method_declaration parameters: (formal_parameters (formal_parameter type: (_) @type name: (_) @name) @bind.parameter))
  (constructor_declaration parameters: (formal_parameters (formal_parameter type: (_) @type name: (_) @name) @bind.parameter))]
(lambda_expression parameters: (formal_parameters (formal_parameter type: (_) @_type name: (_) @name) @bind.parameter) (#eq? @_type "var"))
(lambda_expression parameters: (formal_parameters (formal_parameter type: (_) @type name: (_) @name) @bind.parameter))
((spread_parameter (_) @type . (variable_declarator name: (_) @name)) @bind.parameter (#set! variadic "$Array") (#set! type "$Array"))
(lambda_expression parameters: (identifier) @bind.parameter)
(inferred_parameters (identifier) @bind.parameter)
(return_statement (_) @value) @bind.result
(modifiers [(annotation) (marker_annotation)] @use.preface)
((modifiers (_ name: (_) @use.case)) (#match? @use.case "(?:Test|TestFactory|TestTemplate|Theory|Property)$"))
((method_declaration (modifiers "public") name: (_) @use.case) (#match? @use.case "^test"))
[(line_comment) (block_comment)] @use.comment

; Variables

[(block) (for_statement) (enhanced_for_statement) (catch_clause) (try_with_resources_statement) (switch_block) (switch_rule)] @scope.block

(record_declaration parameters: (formal_parameters (formal_parameter type: (_) @type name: (_) @name) @bind.variable)
  (#set! field) (#set! hidden))
(enum_declaration name: (_) @type body: (enum_body (enum_constant name: (_) @name !body) @bind.variable))
[(field_declaration type: (_) @type declarator: (variable_declarator name: (_) @name value: (_)? @value))
  (constant_declaration type: (_) @type declarator: (variable_declarator name: (_) @name value: (_)? @value))] @bind.variable
([(local_variable_declaration type: (_) @_type declarator: (variable_declarator name: (_) @name value: (_) @value))
  (resource type: (_) @_type name: (_) @name value: (_) @value)] @bind.variable (#eq? @_type "var"))
((enhanced_for_statement type: (_) @_type name: (_) @name @bind.variable value: (_) @value) (#eq? @_type "var") (#set! through "element"))
[(local_variable_declaration type: (_) @type declarator: (variable_declarator name: (_) @name value: (_)? @value))
  (resource type: (_) @type name: (_) @name)
  (catch_formal_parameter (catch_type) @type name: (_) @name)
  (instanceof_expression right: (_) @type name: (_) @name)
  (type_pattern (_) @type . (identifier) @name)
  (record_pattern_component (_) @type . (identifier) @name)] @bind.variable
(enhanced_for_statement type: (_) @type name: (_) @name @bind.variable value: (_) @value)

; Imports. The last package in a dotted name is the one before a capital.

((package_declaration) @module @bind.import (#set! alias "*"))
((import_declaration [(identifier) (scoped_identifier)] @module (asterisk)) @bind.import (#set! alias "*") (#set! nested))
((import_declaration (scoped_identifier scope: (_) @module name: (_) @name) . ";") @bind.import (#set! nested))
((import_declaration "static" (scoped_identifier scope: (_) @module name: (_) @name) . ";") @bind.import
  (#set! nested) (#set! key "{}()"))
((scoped_identifier scope: (_) @object name: (_) @name) @expr.member (#match? @name "^[A-Z]"))
(scoped_identifier) @module @expr.module
[(scoped_identifier scope: (identifier) @module @expr.module) (import_declaration (identifier) @module @expr.module)]
((scoped_type_identifier . (_) @module @expr.module (type_identifier) @_name)
  (#match? @module "^[a-z][a-z0-9_.]*$") (#match? @_name "^[A-Z]"))
((field_access object: (field_access) @module @expr.module field: (identifier) @_name)
  (#match? @_name "^[A-Z]+[a-z]") (#match? @module "^[a-z][a-z0-9_.]*$"))
(import_declaration (scoped_identifier) @use.label)
(scoped_identifier scope: (scoped_identifier) @use.label)

; Expressions

[(primary_expression/identifier) (type_identifier)] @use.name
[(annotation name: (identifier) @use.name) (marker_annotation name: (identifier) @use.name) (record_pattern (identifier) @use.name)]
(scoped_type_identifier (_) (type_identifier) @use.label)

(method_invocation type_arguments: (_)? @types name: (_) @function arguments: (_) @arguments) @expr.call
((method_invocation object: (_)? @object name: (_) @name @expr.method arguments: (_) @arguments) (#set! key "{}()"))
(method_reference . (_) @value "new") @expr.same
((method_reference . (_) @object (identifier) @name .) @expr.method (#set! key "{}()"))
((object_creation_expression type: [(type_identifier) @function (scoped_type_identifier) @function
  (generic_type . (_) @function (type_arguments) @types)] arguments: (_) @arguments) @expr.call (#set! new))
(explicit_constructor_invocation constructor: (_) @function arguments: (_) @arguments) @expr.call
(enum_constant arguments: (_) @function @arguments) @expr.call
([(explicit_constructor_invocation constructor: (this) @expr.method) (enum_constant arguments: (_) @expr.method)] (#set! key "new"))

(field_access object: (_) @type field: (this)) @expr.cast
(field_access object: (_) @object field: (_) @name) @expr.member
(scoped_type_identifier . (_) @object (type_identifier) @name .) @expr.member
(array_access array: (_) @object) @expr.index
(generic_type . (_) @object (type_arguments) @arguments) @expr.index
(cast_expression type: (_) @type) @expr.cast
(this) @expr.self
(super) @expr.super

([(array_type element: (_) @value) (array_creation_expression type: (_) @value)] @expr.sequence (#set! type "$Array"))
((integral_type "long") @expr.sequence (#set! type "$Long"))
([(floating_point_type) (decimal_floating_point_literal)] @expr.sequence (#set! type "$Double"))
((class_literal) @expr.sequence (#set! type "Class"))
[(parenthesized_expression (_) @value .) (assignment_expression left: (_) @value) (annotated_type (_) @value .)
  (wildcard (_) @value .)] @expr.same
(ternary_expression consequence: (_) @value alternative: (_) @value) @expr.union
[(catch_type) (type_bound)] @expr.union
