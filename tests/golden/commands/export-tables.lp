ilp_fires(Orders, 1) :- orders_row(Orders), orders_days_to_ship(Orders, IlpValue3), IlpValue3 >= 7, orders_customer_id(Orders, IlpKey4), customers_customer_id(IlpRow2, IlpKey4), customers_member(IlpRow2, no).
ilp_fires(Orders, 2) :- orders_row(Orders), orders_order_id(Orders, IlpKey4), order_lines_order_id(IlpRow2, IlpKey4), order_lines_product_id(IlpRow2, IlpKey5), products_product_id(IlpRow3, IlpKey5), products_department(IlpRow3, shoes), order_lines_quantity(IlpRow2, IlpValue6), IlpValue6 >= 2.
ilp_fires(Orders, 3) :- orders_row(Orders), orders_customer_id(Orders, IlpKey4), customers_customer_id(IlpRow2, IlpKey4), customers_customer_id(IlpRow2, IlpKey5), complaints_customer_id(IlpRow3, IlpKey5), not ilp_some1(IlpRow3, Orders), complaints_topic(IlpRow3, damage).
ilp_class(1, yes).
ilp_class(2, yes).
ilp_class(3, yes).
ilp_first(Row, Rule) :- orders_row(Row), #count { Fired, Fired : ilp_fires(Row, Fired), |Fired| >= 0 } > 0, Rule = #min { Fired, Fired : ilp_fires(Row, Fired), |Fired| >= 0 }.
returned(Row, Class) :- ilp_first(Row, Rule), ilp_class(Rule, Class).
returned(Row, no) :- orders_row(Row), not ilp_fires(Row, _).
ilp_some1(IlpRow3, Orders) :- orders_row(Orders), orders_customer_id(Orders, IlpKey4), customers_customer_id(IlpRow2, IlpKey4), customers_customer_id(IlpRow2, IlpKey5), complaints_customer_id(IlpRow3, IlpKey5), complaints_topic(IlpRow3, damage), complaints_filed(IlpRow3, IlpDate6), orders_placed(Orders, IlpDate7), IlpDate6 > IlpDate7.

#defined complaints_customer_id/2.
#defined complaints_filed/2.
#defined complaints_topic/2.
#defined customers_customer_id/2.
#defined customers_member/2.
#defined order_lines_order_id/2.
#defined order_lines_product_id/2.
#defined order_lines_quantity/2.
#defined orders_customer_id/2.
#defined orders_days_to_ship/2.
#defined orders_order_id/2.
#defined orders_placed/2.
#defined orders_row/1.
#defined products_department/2.
#defined products_product_id/2.
complaints_customer_id(1, 4).
complaints_customer_id(2, 76).
complaints_customer_id(3, 24).
complaints_customer_id(4, 67).
complaints_customer_id(5, 30).
complaints_customer_id(6, 32).
complaints_customer_id(7, 34).
complaints_customer_id(8, 39).
complaints_customer_id(9, 6).
complaints_customer_id(10, 80).
complaints_customer_id(11, 21).
complaints_customer_id(12, 76).
complaints_customer_id(13, 45).
complaints_customer_id(14, 54).
complaints_customer_id(15, 88).
complaints_customer_id(16, 86).
complaints_customer_id(17, 86).
complaints_customer_id(18, 77).
complaints_customer_id(19, 53).
complaints_customer_id(20, 48).
complaints_customer_id(21, 42).
complaints_customer_id(22, 24).
complaints_customer_id(23, 22).
complaints_customer_id(24, 45).
complaints_customer_id(25, 78).
complaints_customer_id(26, 43).
complaints_customer_id(27, 5).
complaints_customer_id(28, 62).
complaints_customer_id(29, 60).
complaints_customer_id(30, 48).
complaints_customer_id(31, 49).
complaints_customer_id(32, 34).
complaints_customer_id(33, 60).
complaints_customer_id(34, 64).
