:- theory(3).
% The last line of this file counts its literals and clauses.
:- target(orders.returned).
:- classes([no, yes]).
:- key([orders.order_id]).
:- as_of([orders.placed, complaints.filed]).
:- events([complaints]).
:- type(key, [complaints.customer_id, customers.customer_id, order_lines.order_id, order_lines.product_id, orders.order_id, orders.customer_id, products.product_id]).
:- type(text, [complaints.topic, customers.region, customers.member, orders.channel, orders.returned, products.name, products.department]).
:- type(number, [order_lines.quantity, orders.days_to_ship]).
:- type(date, [complaints.filed, orders.placed]).
:- column(complaints.topic, [values([damage, delivery, invoice])]).
:- column(customers.region, [values([east, north, south, west])]).
:- column(customers.member, [values([no, yes])]).
:- column(orders.channel, [values([phone, store, web])]).
:- column(products.name, [values([atlas, boots, coat, jeans, kettle, lamp, novel, pan, rug, sandals, shirt, trainers])]).
:- column(products.department, [values([books, clothes, home, kitchen, shoes])]).
:- column(order_lines.quantity, [range(1, 3)]).
:- column(orders.days_to_ship, [range(1, 12)]).
:- decide(most_confident).

% classifies 21 rows, 21 correctly
0.96 :: returned(Orders, yes) :-
    [orders.order_id -> order_lines.order_id, order_lines.quantity = 3],
    [order_lines.product_id -> products.product_id, products.department = shoes].

% classifies 29 rows, 28 correctly
0.95 :: returned(Orders, yes) :-
    [orders.order_id -> order_lines.order_id, order_lines.quantity = 2],
    [order_lines.product_id -> products.product_id, products.department = shoes].

% classifies 13 rows, 13 correctly
0.95 :: returned(Orders, yes) :-
    [orders.customer_id -> customers.customer_id, customers.customer_id -> complaints.customer_id, complaints.topic = damage].

% classifies 9 rows, 9 correctly
0.94 :: returned(Orders, yes) :-
    [orders.days_to_ship = 11],
    [orders.customer_id -> customers.customer_id, customers.member = no].

% classifies 11 rows, 11 correctly
0.93 :: returned(Orders, yes) :-
    [orders.days_to_ship = 12],
    [orders.customer_id -> customers.customer_id, customers.member = no].

% classifies 12 rows, 12 correctly
0.93 :: returned(Orders, no) :-
    [orders.channel = web],
    [orders.days_to_ship = 4],
    [orders.order_id -> order_lines.order_id, order_lines.quantity = 1].

% classifies 9 rows, 9 correctly
0.91 :: returned(Orders, no) :-
    [orders.days_to_ship = 5],
    [orders.order_id -> order_lines.order_id, order_lines.quantity = 1],
    [orders.customer_id -> customers.customer_id, customers.member = no].

% classifies 7 rows, 7 correctly
0.91 :: returned(Orders, yes) :-
    [orders.days_to_ship = 8],
    [orders.customer_id -> customers.customer_id, customers.member = no].

% classifies 6 rows, 6 correctly
0.9 :: returned(Orders, no) :-
    [orders.channel = web],
    [orders.customer_id -> customers.customer_id, customers.member = no],
    [customers.customer_id -> complaints.customer_id, complaints.topic = delivery].

% classifies 6 rows, 6 correctly
0.9 :: returned(Orders, no) :-
    [orders.customer_id -> customers.customer_id, customers.region = east],
    [orders.order_id -> order_lines.order_id, order_lines.product_id -> products.product_id, products.name = pan].

% classifies 13 rows, 13 correctly
0.89 :: returned(Orders, no) :-
    [orders.days_to_ship = 1],
    [orders.order_id -> order_lines.order_id, order_lines.quantity = 1],
    [orders.customer_id -> customers.customer_id, customers.member = no].

% classifies 4 rows, 4 correctly
0.86 :: returned(Orders, no) :-
    [orders.days_to_ship = 6],
    [orders.order_id -> order_lines.order_id, order_lines.product_id -> products.product_id, products.department = clothes].

% classifies 5 rows, 5 correctly
0.86 :: returned(Orders, no) :-
    [orders.customer_id -> customers.customer_id, customers.region = west],
    [orders.order_id -> order_lines.order_id, order_lines.product_id -> products.product_id, products.name = jeans].

% classifies 6 rows, 5 correctly
0.83 :: returned(Orders, yes) :-
    [orders.days_to_ship = 9],
    [orders.customer_id -> customers.customer_id, customers.member = no].

% classifies 4 rows, 4 correctly
0.8 :: returned(Orders, no) :-
    [orders.days_to_ship = 2],
    [orders.customer_id -> customers.customer_id, customers.member = no],
    [orders.order_id -> order_lines.order_id, order_lines.product_id -> products.product_id, products.department = clothes].

% classifies 53 rows, 52 correctly
0.78 :: returned(Orders, no) :-
    [orders.customer_id -> customers.customer_id, customers.member = yes].

% orders.returned: 16 rules, correct on 205 of 240 rows (training accuracy 0.854, balanced 0.875).
%   It classifies 208 rows (coverage 0.867), with accuracy 0.986 on those.
%   Rows dated after orders.placed are hidden, as are the labels of other rows. `--as-of none` shows them.
% 51 literals in 16 clauses.
