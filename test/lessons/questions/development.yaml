# Model-labelled: a language model wrote these lessons, questions and pairs before any tuning.
lessons:
  - {kind: recovery, task: pick_and_place, phase: grasp, code: grasp_slip, action: "retry with higher grip_force", en: "Things keep sliding out of its fingers right after it takes hold of them, what helps?", zh: "东西刚拿起来就从手里溜下去了，该调哪个参数？"}
  - {kind: recovery, task: pick_and_place, phase: reach, code: target_lost, action: "roll back to locate", en: "Halfway through extending its arm it no longer sees the item it was going for.", zh: "手伸到一半就找不着要拿的东西了，怎么办？"}
  - {kind: operator, task: pick_and_place, phase: place, code: release_failed, about: "Loose packing tape stuck the parcel to the gripper pads", action: "Peeled off the tape and cleaned the pads with alcohol", en: "The hand opens but the package just hangs there as if it were glued on, has anyone seen this?", zh: "手指都张开了，快递还粘在上面掉不下来怎么弄？"}
  - {kind: condition, task: pick_and_place, phase: lift, code: joint_overload, when: {input: mass, op: ">", value: 4.2}, en: "How heavy can an item be before the arm can't raise it?", zh: "超过几公斤胳膊就抬不动了？"}

  - {kind: recovery, task: open_door, phase: turn_handle, code: latch_not_released, action: "retry with higher handle_angle", en: "It presses the lever down but the bolt is still caught in the frame, what should I change?", zh: "门把手压下去了，锁舌却没缩回去，有什么办法？"}
  - {kind: recovery, task: open_door, phase: swing, code: wrong_direction, action: "retry with swing_mode = pull", en: "The robot keeps shoving a door that is meant to come towards it.", zh: "明明是往里拉的门，它却一直往外推，怎么改？"}
  - {kind: operator, task: open_door, phase: approach, code: "", about: "门禁卡过期，读卡器亮红灯", action: "找保安重新给卡授权后再刷一次", en: "Its badge is being refused at the entrance, what did people do last time?", zh: "机器人的通行权限好像失效了，进不了车间该找谁？"}
  - {kind: condition, task: open_door, phase: pass_through, code: shoulder_collision, when: {input: door_width, op: "<", value: 0.75}, en: "How narrow can an entrance be before it scrapes the sides going in?", zh: "门洞至少要多宽它过去才不会蹭到两边？"}

  - {kind: recovery, task: dock_and_charge, phase: align, code: marker_not_found, action: "retry with higher camera_exposure", en: "With the lights dimmed at night it can't spot the tag on its power station.", zh: "晚上光线暗，它回去充电时认不出桩上的二维码怎么办？"}
  - {kind: recovery, task: dock_and_charge, phase: insert, code: connector_bounce, action: "retry with lower approach_speed", en: "It rams into the power socket so fast that it rebounds back out.", zh: "回桩的时候冲得太猛，插头一碰就弹开了，怎么解决？"}
  - {kind: operator, task: dock_and_charge, phase: charge, code: no_current, about: "Dock contacts were black with oxidation", action: "Polished the contacts with a fibreglass pen", en: "It's sitting properly on its base, but the battery isn't filling and the metal pins look tarnished.", zh: "停得好好的电量却不涨，铜片看着像生锈了，怎么处理？"}
  - {kind: condition, task: dock_and_charge, phase: charge, code: thermal_cutoff, when: {input: battery_temp, op: ">", value: 45}, en: "How hot does the pack have to be before it refuses to top up?", zh: "干完活机身发烫就充不进电，是到多少度会这样？"}

  - {kind: recovery, task: climb_stairs, phase: step_up, code: toe_strike, action: "retry with higher foot_clearance", en: "It keeps tripping on the edge of each tread on its way to the next floor.", zh: "上楼时脚尖老是踢到台阶边，怎么调？"}
  - {kind: recovery, task: climb_stairs, phase: step_down, code: balance_lost, action: "retry with use_handrail = true", en: "It wobbles and nearly topples when descending, how do I make it steadier?", zh: "下楼的时候晃得厉害，差点摔倒，有什么稳妥的办法？"}
  - {kind: operator, task: climb_stairs, phase: approach, code: "", about: "保洁刚拖完地，楼梯上有水", action: "用干拖把擦干，等十分钟再继续", en: "The janitor has just washed the steps and they're still slick, what do we normally do?", zh: "台阶湿漉漉的怕它打滑，以前的人是怎么处理的？"}
  - {kind: condition, task: climb_stairs, phase: step_up, code: knee_torque_limit, when: {input: riser_height, op: ">", value: 0.21}, en: "What's the tallest step its legs are strong enough for?", zh: "一级台阶多高它的腿就使不上劲了？"}

  - {kind: recovery, task: carry_tote, phase: walk, code: path_blocked, action: "roll back to plan_route", en: "Someone left a cart in the aisle and the robot just stands there holding its bin.", zh: "搬箱子的路上被一辆推车挡住了，怎么让它绕过去？"}
  - {kind: recovery, task: carry_tote, phase: turn, code: load_shifted, action: "retry with lower turn_rate", en: "Everything in the bin slides to one side whenever it goes round a corner.", zh: "一拐弯筐里的货就甩到一边去了，怎么避免？"}
  - {kind: operator, task: carry_tote, phase: walk, code: localization_lost, about: "Racks were rearranged over the weekend and the map no longer matches", action: "Drove it around zone C to record a new map", en: "Ever since we changed the warehouse layout it has no idea where it is.", zh: "仓库货架挪过位置以后机器人老迷路，怎么办？"}
  - {kind: operator, task: carry_tote, phase: set_down, code: "", about: "Outfeed conveyor was stopped and backed up with totes", action: "Reset the conveyor drive and waited for the queue to clear", en: "The belt isn't moving and there's no room left for it to put the bin, what should I do?", zh: "流水线不转了，上面堆得满满的，它手里的箱子没处放怎么办？"}

  - {kind: recovery, task: scan_inventory, phase: read_barcode, code: glare, action: "retry with scan_angle = 20", en: "Shiny plastic wrap bounces light into the camera during stock counts and the labels won't register.", zh: "盘点时包装膜反光，条码扫不出来怎么办？"}
  - {kind: recovery, task: scan_inventory, phase: upload, code: server_timeout, action: "retry", en: "The stock count finished but sending the results hung with no reply, is it worth another go?", zh: "盘完货数据传不上去，后台半天没响应，该怎么办？"}
  - {kind: operator, task: scan_inventory, phase: read_barcode, code: unreadable_label, about: "货位标签被叉车刮破了", action: "手动录入编号并补打了一张标签", en: "The sticker on the shelf is ripped and half of it is missing, how do we get that slot counted?", zh: "架子上的贴纸烂了只剩半张，识别不了怎么弄？"}
  - {kind: condition, task: scan_inventory, phase: aim, code: out_of_view, when: {input: shelf_height, op: ">", value: 2.1}, en: "Why does it always miss the top racks when counting stock, and how far up can it see?", zh: "盘库时最上面几层总是看不到，它最高能查到几米？"}

  - {kind: recovery, task: fasten_screws, phase: drive, code: cam_out, action: "retry with higher axial_force", en: "The bit keeps jumping out of the head while it's tightening.", zh: "打螺丝时批头总从十字槽里跳出来，怎么调？"}
  - {kind: recovery, task: fasten_screws, phase: start_thread, code: cross_threaded, action: "roll back to align", en: "The bolt goes in crooked and binds after one turn, what's the fix?", zh: "螺钉一开始就拧歪了，转两圈就卡死，怎么补救？"}
  - {kind: operator, task: fasten_screws, phase: fetch_screw, code: feeder_empty, about: "Feeder rail was jammed by a bent screw", action: "Pulled the bent screw out with tweezers", en: "The dispenser is full but nothing comes out for the robot to take.", zh: "供料器里明明还有很多钉子，就是不出料，怎么回事？"}
  - {kind: condition, task: fasten_screws, phase: fetch_screw, code: screw_dropped, when: {input: screw_material, op: "=", value: stainless}, en: "Is there a kind of metal that won't stay on the magnetic tip?", zh: "哪种材质的螺钉批头吸不住、老往下掉？"}

  - {kind: recovery, task: pour_liquid, phase: tilt, code: splash, action: "retry with lower tilt_rate", en: "It tips the bottle so quickly that droplets fly all over the bench.", zh: "倒水倒得太急，溅得满桌都是，怎么改？"}
  - {kind: operator, task: pour_liquid, phase: uncap, code: cap_stuck, about: "Dried reagent had crusted the cap onto the bottle", action: "Ran warm water over the cap and loosened it by hand", en: "It can't unscrew the lid because old residue has sealed it shut.", zh: "试剂瓶口结晶了，盖子死活拧不开怎么办？"}
  - {kind: operator, task: pour_liquid, phase: weigh, code: reading_unstable, about: "空调风直吹天平，读数一直跳", action: "关上防风罩并重新去皮", en: "The number on the scale never settles so the robot waits forever, what can I do?", zh: "称重的时候数字飘来飘去定不下来，有人遇到过吗？"}
  - {kind: condition, task: pour_liquid, phase: tilt, code: pour_timeout, when: {input: viscosity, op: ">", value: 900}, en: "Do thick, syrupy fluids take too long for it to decant?", zh: "像蜂蜜那么稠的东西是不是总倒不完？"}

  - {kind: recovery, task: load_dishwasher, phase: close, code: rack_protruding, action: "roll back to push_rack", en: "The machine won't shut after the plates go in because the basket is still sticking out.", zh: "碗篮还露在外面一截，洗碗机合不上怎么办？"}
  - {kind: operator, task: load_dishwasher, phase: pick_dish, code: "", about: "Broken wine glass in the sink", action: "Paused the robot and removed the shards wearing gloves", en: "Something smashed among the washing-up and there are sharp bits where it's about to put its hand.", zh: "水池里有个杯子碎了，怕划伤机器人的手，该怎么处理？"}
  - {kind: operator, task: load_dishwasher, phase: add_detergent, code: dispense_failed, about: "Detergent tablets were still in their foil wrappers", action: "Unwrapped a week's worth and put them in the open tub", en: "It can't get the soap pods out of their packaging, how have others dealt with that?", zh: "洗碗块外面那层包装它撕不开，有什么办法？"}
  - {kind: condition, task: load_dishwasher, phase: place_dish, code: spray_arm_blocked, when: {input: plate_diameter, op: ">", value: 0.28}, en: "How big can crockery be before it stops the spinning washer bar?", zh: "多大的盘子放进去会挡住那个转着喷水的杆？"}

  - {kind: recovery, task: fold_laundry, phase: pick_garment, code: multiple_layers, action: "retry with lower pinch_depth", en: "It grabs two or three shirts at once from the pile instead of one.", zh: "叠衣服时一抓就带起来好几件，怎么让它一次只拿一件？"}
  - {kind: recovery, task: fold_laundry, phase: flatten, code: wrinkles_remain, action: "retry with smoothing_passes = 3", en: "The T-shirts are still all creased after it spreads them on the table.", zh: "衣服摊开以后还是皱巴巴的，怎么弄平整？"}
  - {kind: operator, task: fold_laundry, phase: pick_garment, code: snagged, about: "卫衣的抽绳缠进了手指关节", action: "断电后把绳子一圈圈解下来", en: "A hoodie string has got wound around its knuckle, how do I free it?", zh: "帽衫上的带子把机械手绞住了，怎么取下来？"}
  - {kind: operator, task: fold_laundry, phase: stack, code: "", about: "The cat jumped into the basket of folded clothes", action: "Carried the cat out and shut the utility room", en: "Our pet keeps lying down on the clean washing while the robot is working.", zh: "家里的宠物老趴到刚叠好的衣服上捣乱，别人是怎么办的？"}
unrelated:
  - "How long should I boil an egg for a runny yolk?"
  - "What's the cheapest way to get from London to Edinburgh?"
  - "Where do I submit my travel expenses?"
  - "Can you suggest a birthday present for a six-year-old?"
  - "Why are the leaves on my basil turning yellow?"
  - "How do I change the voice the robot speaks with?"
  - "The firmware update stops at sixty percent, what now?"
  - "Can the robot call the elevator and choose a floor?"
  - "Its welds are full of tiny holes, which setting should I change?"
  - "How often does the hip gearbox need fresh grease?"
  - "明天上海会下雨吗？"
  - "红烧肉怎么做才不腻？"
  - "护照到期了去哪里换？"
  - "最近有什么好看的电视剧？"
  - "晚上总是睡不着有什么办法？"
  - "机器人听不懂方言指令怎么办？"
  - "遥操作头显的画面延迟很大，怎么排查？"
  - "它擦完窗户总留下水痕，怎么调？"
  - "怎么给新同事开通机器人管理后台的账号？"
  - "机器人喷漆厚薄不均是什么原因？"
same:
  - ["Wiped the camera lens", "Cleaned the glass on the camera with a cloth"]
  - ["Rebooted the arm controller", "Turned the arm's control unit off and on again"]
  - ["Moved the pallet out of the way", "Cleared the pallet from the robot's path"]
  - ["Swapped in a charged battery", "Replaced the flat pack with a full one"]
  - ["Held the door open for it", "Kept the door from closing while the robot went through"]
  - ["Increased the grip force", "Made the hand squeeze harder"]
  - ["把箱子摆正了", "将歪掉的纸箱扶正"]
  - ["Re-centred the tote on the shelf", "re-centered the tote on the shelf"]
  - ["Reset the E-stop.", "reset the e-stop"]
  - ["Tighten the wrist bolts", "Tightened the wrist bolts"]
  - ["Recalibrated the force sensor", "重新标定了力传感器"]
  - ["Mopped up the water on the floor", "把地上的水拖干了"]
  - ["Walked it back to the charger with the joystick", "用手柄遥控它回到充电桩"]
  - ["Printed a new label and stuck it on", "重新打了一张标签贴上"]
  - ["Turned on the overhead lights", "打开了顶灯"]
  - ["换了新的指尖胶垫", "Fitted fresh rubber pads to the fingertips"]
  - ["请旁边的人往后退", "Asked the bystanders to step back"]
  - ["Topped up the screw feeder", "给供料器补了螺丝"]
  - ["把行走速度降了一半", "Halved the walking speed"]
  - ["Took two items out to make the tote lighter", "从周转箱里拿出两件货减重"]
different:
  - ["Increased the grip force", "Decreased the grip force"]
  - ["Nudged the box to the left", "Nudged the box to the right"]
  - ["Set the walking speed to 0.3 m/s", "Set the walking speed to 0.8 m/s"]
  - ["Restarted the controller before retrying", "Did not restart the controller before retrying"]
  - ["Cleaned the head camera", "Cleaned the wrist camera"]
  - ["Pushed the door open", "Pulled the door open"]
  - ["把货架调高了一格", "把货架调低了一格"]
  - ["更换了电池", "更换了充电器"]
  - ["Turned the ring light on", "关掉了环形灯"]
  - ["Backed the robot up 10 cm", "让机器人后退了50厘米"]
  - ["Wiped the oil off the part", "Switched to the suction gripper"]
  - ["Moved the cart out of the aisle", "Sent the robot round by the loading bay"]
  - ["Typed in the item number by hand", "Printed a replacement barcode"]
  - ["Polished the charging contacts", "Sent it to the spare dock"]
  - ["Rebuilt the map", "Stuck reflective markers on the pillars"]
  - ["Let the motors cool for ten minutes", "Split the load into two trips"]
  - ["用酒精擦了镜头", "拉上窗帘挡住阳光"]
  - ["Propped the door with a wedge", "请维修工给合页上了油"]
  - ["换了一个新批头", "Drilled out the hole and tapped it again"]
  - ["Put a funnel in the flask", "先把瓶里的液体分装到小烧杯"]
