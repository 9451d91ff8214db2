:- theory(3).
% The last line of this file counts its literals and clauses.
:- target(orders.returned).
:- classes([no, yes]).
:- default(no, 0.97).
:- key([orders.order_id]).
:- type(key, [complaints.customer_id, customers.customer_id, order_lines.order_id, order_lines.product_id, orders.order_id, orders.customer_id, products.product_id]).
:- type(text, [complaints.topic, customers.member, orders.returned, products.department]).
:- type(number, [order_lines.quantity, orders.days_to_ship]).
:- type(date, [complaints.filed]).
:- column(complaints.topic, [values([damage, delivery, invoice])]).
:- column(customers.member, [values([no, yes])]).
:- column(products.department, [values([books, clothes, home, kitchen, shoes])]).
:- column(order_lines.quantity, [range(1, 3)]).
:- column(orders.days_to_ship, [range(1, 12)]).
:- decide(first).

% classifies 46 rows, 45 correctly
0.96 :: returned(Orders, yes) :-
    [orders.days_to_ship >= 7],
    [orders.customer_id -> customers.customer_id, customers.member = no].

% classifies 40 rows, 39 correctly
0.95 :: returned(Orders, yes) :-
    [orders.order_id -> order_lines.order_id, order_lines.product_id -> products.product_id, products.department = shoes],
    [order_lines.quantity >= 2].

% classifies 8 rows, 7 correctly
0.8 :: returned(Orders, yes) :-
    [orders.customer_id -> customers.customer_id, customers.customer_id -> complaints.customer_id, complaints.topic = damage],
    [complaints.filed < '2024-08-01'],
    not ab1(Orders).

% classifies 3 rows, 2 correctly
0.6 :: returned(Orders, yes) :- [orders.days_to_ship = 9].

% excludes 3 rows, 3 correctly
ab1(Orders) :- [orders.days_to_ship >= 4].

% orders.returned: 4 rules, correct on 233 of 240 rows (training accuracy 0.971, balanced 0.970).
% 14 literals in 5 clauses.
