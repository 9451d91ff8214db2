:- theory(3).
% The last line of this file counts its literals and clauses.
:- target(orders.returned).
:- classes([no, yes]).
:- default(no, 0.98).
:- key([orders.order_id]).
:- as_of([orders.placed, complaints.filed]).
:- events([complaints]).
:- type(key, [complaints.customer_id, customers.customer_id, order_lines.order_id, order_lines.product_id, orders.order_id, orders.customer_id, products.product_id]).
:- type(text, [complaints.topic, customers.member, orders.returned, products.department]).
:- type(number, [order_lines.quantity, orders.days_to_ship]).
:- type(date, [complaints.filed, orders.placed]).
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

% classifies 10 rows, 10 correctly
0.92 :: returned(Orders, yes) :-
    [orders.customer_id -> customers.customer_id, customers.customer_id -> complaints.customer_id, complaints.topic = damage].

% orders.returned: 3 rules, correct on 236 of 240 rows (training accuracy 0.983, balanced 0.983).
%   Rows dated after orders.placed are hidden, as are the labels of other rows. `--as-of none` shows them.
% 8 literals in 3 clauses.
