% An agent's trace. Each step has the action, its reward, and the state before the action.
step(take(apple), 0, [loose(apple), closed(fridge), open(toolbox)]).
step(insert(apple, toolbox), 0, [holding(apple), closed(fridge), open(toolbox)]).
step(insert(apple, fridge), 0, [holding(apple), closed(fridge), open(toolbox)]).
step(open(fridge), 0, [holding(apple), closed(fridge), open(toolbox)]).
step(insert(apple, toolbox), 0, [holding(apple), open(fridge), open(toolbox)]).
step(insert(apple, fridge), 1, [holding(apple), open(fridge), open(toolbox)]).
step(take(hammer), 0, [loose(hammer), closed(toolbox), open(fridge)]).
step(insert(hammer, fridge), 0, [holding(hammer), closed(toolbox), open(fridge)]).
step(insert(hammer, toolbox), 0, [holding(hammer), closed(toolbox), open(fridge)]).
step(open(toolbox), 0, [holding(hammer), closed(toolbox), open(fridge)]).
step(insert(hammer, fridge), 0, [holding(hammer), open(toolbox), open(fridge)]).
step(insert(hammer, toolbox), 1, [holding(hammer), open(toolbox), open(fridge)]).
step(take(banana), 0, [loose(banana), closed(fridge), open(toolbox)]).
step(insert(banana, toolbox), 0, [holding(banana), closed(fridge), open(toolbox)]).
step(insert(banana, fridge), 0, [holding(banana), closed(fridge), open(toolbox)]).
step(open(fridge), 0, [holding(banana), closed(fridge), open(toolbox)]).
step(insert(banana, toolbox), 0, [holding(banana), open(fridge), open(toolbox)]).
step(insert(banana, fridge), 1, [holding(banana), open(fridge), open(toolbox)]).
step(take(wrench), 0, [loose(wrench), closed(toolbox), open(fridge)]).
step(insert(wrench, fridge), 0, [holding(wrench), closed(toolbox), open(fridge)]).
step(insert(wrench, toolbox), 0, [holding(wrench), closed(toolbox), open(fridge)]).
step(open(toolbox), 0, [holding(wrench), closed(toolbox), open(fridge)]).
step(insert(wrench, fridge), 0, [holding(wrench), open(toolbox), open(fridge)]).
step(insert(wrench, toolbox), 1, [holding(wrench), open(toolbox), open(fridge)]).
step(take(peach), 0, [loose(peach), closed(fridge), open(toolbox)]).
step(insert(peach, toolbox), 0, [holding(peach), closed(fridge), open(toolbox)]).
step(insert(peach, fridge), 0, [holding(peach), closed(fridge), open(toolbox)]).
step(open(fridge), 0, [holding(peach), closed(fridge), open(toolbox)]).
step(insert(peach, toolbox), 0, [holding(peach), open(fridge), open(toolbox)]).
step(insert(peach, fridge), 1, [holding(peach), open(fridge), open(toolbox)]).
step(take(screwdriver), 0, [loose(screwdriver), closed(toolbox), open(fridge)]).
step(insert(screwdriver, fridge), 0, [holding(screwdriver), closed(toolbox), open(fridge)]).
step(insert(screwdriver, toolbox), 0, [holding(screwdriver), closed(toolbox), open(fridge)]).
step(open(toolbox), 0, [holding(screwdriver), closed(toolbox), open(fridge)]).
step(insert(screwdriver, fridge), 0, [holding(screwdriver), open(toolbox), open(fridge)]).
step(insert(screwdriver, toolbox), 1, [holding(screwdriver), open(toolbox), open(fridge)]).
step(take(cherry), 0, [loose(cherry), closed(fridge), open(toolbox)]).
step(insert(cherry, toolbox), 0, [holding(cherry), closed(fridge), open(toolbox)]).
step(insert(cherry, fridge), 0, [holding(cherry), closed(fridge), open(toolbox)]).
step(open(fridge), 0, [holding(cherry), closed(fridge), open(toolbox)]).
step(insert(cherry, toolbox), 0, [holding(cherry), open(fridge), open(toolbox)]).
step(insert(cherry, fridge), 1, [holding(cherry), open(fridge), open(toolbox)]).
step(take(pliers), 0, [loose(pliers), closed(toolbox), open(fridge)]).
step(insert(pliers, fridge), 0, [holding(pliers), closed(toolbox), open(fridge)]).
step(insert(pliers, toolbox), 0, [holding(pliers), closed(toolbox), open(fridge)]).
step(open(toolbox), 0, [holding(pliers), closed(toolbox), open(fridge)]).
step(insert(pliers, fridge), 0, [holding(pliers), open(toolbox), open(fridge)]).
step(insert(pliers, toolbox), 1, [holding(pliers), open(toolbox), open(fridge)]).
step(take(pear), 0, [loose(pear), closed(fridge), open(toolbox)]).
step(insert(pear, toolbox), 0, [holding(pear), closed(fridge), open(toolbox)]).
step(insert(pear, fridge), 0, [holding(pear), closed(fridge), open(toolbox)]).
step(open(fridge), 0, [holding(pear), closed(fridge), open(toolbox)]).
step(insert(pear, toolbox), 0, [holding(pear), open(fridge), open(toolbox)]).
step(insert(pear, fridge), 1, [holding(pear), open(fridge), open(toolbox)]).
step(take(chisel), 0, [loose(chisel), closed(toolbox), open(fridge)]).
step(insert(chisel, fridge), 0, [holding(chisel), closed(toolbox), open(fridge)]).
step(insert(chisel, toolbox), 0, [holding(chisel), closed(toolbox), open(fridge)]).
step(open(toolbox), 0, [holding(chisel), closed(toolbox), open(fridge)]).
step(insert(chisel, fridge), 0, [holding(chisel), open(toolbox), open(fridge)]).
step(insert(chisel, toolbox), 1, [holding(chisel), open(toolbox), open(fridge)]).
step(take(melon), 0, [loose(melon), closed(fridge), open(toolbox)]).
step(insert(melon, toolbox), 0, [holding(melon), closed(fridge), open(toolbox)]).
step(insert(melon, fridge), 0, [holding(melon), closed(fridge), open(toolbox)]).
step(open(fridge), 0, [holding(melon), closed(fridge), open(toolbox)]).
step(insert(melon, toolbox), 0, [holding(melon), open(fridge), open(toolbox)]).
step(insert(melon, fridge), 1, [holding(melon), open(fridge), open(toolbox)]).
step(take(shovel), 0, [loose(shovel), closed(toolbox), open(fridge)]).
step(insert(shovel, fridge), 0, [holding(shovel), closed(toolbox), open(fridge)]).
step(insert(shovel, toolbox), 0, [holding(shovel), closed(toolbox), open(fridge)]).
step(open(toolbox), 0, [holding(shovel), closed(toolbox), open(fridge)]).
step(insert(shovel, fridge), 0, [holding(shovel), open(toolbox), open(fridge)]).
step(insert(shovel, toolbox), 1, [holding(shovel), open(toolbox), open(fridge)]).
