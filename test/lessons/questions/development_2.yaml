# Model-labelled: a language model wrote these lessons, questions and pairs before any tuning.
lessons:
  - {kind: recovery, task: stack_pallet, phase: lift_carton, code: vacuum_leak, action: "retry with higher pump_power", en: "The suction cups hiss and won't hold on to the cardboard, what can I try?", zh: "码垛时吸盘漏气，箱子吸不起来怎么办？"}
  - {kind: recovery, task: stack_pallet, phase: set_carton, code: overhang, action: "roll back to measure_layer", en: "Boxes end up sticking out past the edge of the skid.", zh: "箱子码上去有一截悬在托盘外面，怎么纠正？"}
  - {kind: operator, task: stack_pallet, phase: inspect, code: "", about: "Pallet had a cracked board with nails poking up", action: "Tagged it as scrap and brought a sound one", en: "The wooden base it's meant to build on is splintered, what did others do?", zh: "垫货的木栈板断了一根，还能让它接着往上码吗？"}
  - {kind: condition, task: stack_pallet, phase: set_carton, code: stack_toppled, when: {input: layer_count, op: ">", value: 6}, en: "How many tiers of boxes can it pile up before the whole lot falls over?", zh: "货垛码到多高就容易塌？"}

  - {kind: recovery, task: ride_elevator, phase: call, code: button_not_lit, action: "retry with higher press_duration", en: "It taps the panel so briefly that the lift never gets summoned.", zh: "它在电梯口点了一下按键，灯没亮也没反应，怎么调？"}
  - {kind: recovery, task: ride_elevator, phase: board, code: car_full, action: "roll back to call", en: "What should it do when the lift turns up packed with people?", zh: "电梯来了可里面挤满了人，它进不去怎么办？"}
  - {kind: operator, task: ride_elevator, phase: ride, code: link_lost, about: "轿厢里没有无线信号，机器人和调度断开了", action: "把网络切到4G备用卡", en: "It goes offline every time it travels between floors, how was that fixed?", zh: "一进电梯就掉线，后台联系不上它，怎么解决？"}
  - {kind: condition, task: ride_elevator, phase: exit, code: foot_caught, when: {input: sill_gap, op: ">", value: 0.04}, en: "How wide can the crack between the lift and the landing be before it gets a toe stuck?", zh: "电梯和楼面之间的缝多大会卡住脚？"}

  - {kind: recovery, task: tend_cnc, phase: load_blank, code: not_seated, action: "retry with air_blast = true", en: "The raw stock won't sit flush in the vise on the mill, probably because of swarf underneath.", zh: "机床夹具里有铁屑，毛坯放不到底怎么办？"}
  - {kind: recovery, task: tend_cnc, phase: start_cycle, code: handshake_timeout, action: "retry", en: "The robot tells the lathe to begin and never hears back.", zh: "给机床发了启动信号，那边一直没应答，该怎么办？"}
  - {kind: operator, task: tend_cnc, phase: locate_part, code: vision_failed, about: "Coolant mist had coated the wrist camera", action: "Wiped the lens and switched on the mist extractor", en: "The picture goes foggy from cutting fluid whenever it leans into the machine.", zh: "切削液飘得到处都是，画面糊得看不清工件，怎么处理？"}
  - {kind: condition, task: tend_cnc, phase: unload_part, code: fingertip_overheat, when: {input: part_temp, op: ">", value: 70}, en: "How hot can a freshly machined piece be before it's too much for the hand?", zh: "刚加工完的工件很烫，多少度以上它就拿不了？"}

  - {kind: recovery, task: connect_harness, phase: mate, code: no_click, action: "retry with higher insertion_force", en: "The plug goes most of the way in but never snaps home.", zh: "线束插头插进去了，可卡扣没扣上，怎么调？"}
  - {kind: recovery, task: connect_harness, phase: orient, code: key_mismatch, action: "retry with wrist_roll = 180", en: "It keeps trying to put the plug in upside down.", zh: "接头方向拿反了，防呆口对不上怎么办？"}
  - {kind: operator, task: connect_harness, phase: test, code: open_circuit, about: "插座里有一根针脚歪了", action: "用镊子把针脚拨正后重新插", en: "The continuity check fails and one of the little prongs looks bent, what do I do?", zh: "线接好了却不导通，里面有个端子好像弯了，怎么修？"}
  - {kind: condition, task: connect_harness, phase: route, code: tension_exceeded, when: {input: cable_slack, op: "<", value: 0.05}, en: "How much spare length does the wire need so it isn't pulled taut?", zh: "走线的时候总是绷得太紧，至少得留多少余量？"}

  - {kind: recovery, task: pipette_samples, phase: aspirate, code: air_bubbles, action: "retry with lower plunger_speed", en: "There are little pockets of gas in the liquid it draws up, how do I get rid of them?", zh: "吸液时枪头里老有气泡，应该改什么？"}
  - {kind: recovery, task: pipette_samples, phase: dispense, code: hanging_drop, action: "retry with touch_off = true", en: "A bead of liquid clings to the end instead of going into the well.", zh: "加样后总有一滴挂在尖上下不去，怎么办？"}
  - {kind: operator, task: pipette_samples, phase: aspirate, code: clog_detected, about: "Samples were still partly frozen", action: "Thawed the tubes at room temperature and vortexed them", en: "The vials came straight from cold storage and ice is blocking it from sucking anything up.", zh: "刚从冰箱拿出来的样本里有冰碴，吸不上来怎么处理？"}
  - {kind: condition, task: pipette_samples, phase: dispense, code: volume_error, when: {input: volume_ul, op: "<", value: 5}, en: "What's the smallest amount of liquid it can transfer accurately?", zh: "移液少到几微升就不准了？"}

  - {kind: recovery, task: hand_over_item, phase: release, code: let_go_early, action: "retry with higher pull_threshold", en: "It opens its fingers before the person has a proper hold, and the tool hits the floor.", zh: "递东西时人还没接稳它就撒手了，怎么调？"}
  - {kind: recovery, task: hand_over_item, phase: wait, code: recipient_unaware, action: "retry with voice_prompt = true", en: "It stands there with its arm out and the worker never notices it.", zh: "它举着东西等半天，对方低头干活根本没看见，怎么办？"}
  - {kind: operator, task: hand_over_item, phase: present, code: "", about: "Robot was offering the scissors blade first", action: "Turned them round so the handles faced the person", en: "It points the sharp end at people when passing them things, has anyone had to step in?", zh: "它递剪子的时候尖头冲着人，太危险了，之前怎么处理的？"}
  - {kind: operator, task: hand_over_item, phase: present, code: not_taken, about: "老人坐在轮椅上，够不着机器人的手", action: "遥控它蹲低并往前挪了半步", en: "It holds things too high for someone who is seated, what can be done?", zh: "给坐着的人送东西时举得太高太远，人家拿不到怎么办？"}

  - {kind: recovery, task: make_coffee, phase: fill_cup, code: overflow, action: "retry with lower brew_volume", en: "The drink runs over the rim of the mug every morning.", zh: "咖啡接得太满，都漫出来了，怎么设置？"}
  - {kind: recovery, task: make_coffee, phase: close_lever, code: capsule_askew, action: "roll back to insert_capsule", en: "The pod went in at an angle and now the top of the machine won't come down.", zh: "胶囊放歪了，咖啡机的盖子压不下去怎么办？"}
  - {kind: operator, task: make_coffee, phase: brew, code: machine_not_ready, about: "Descale warning had locked the machine", action: "Ran the descaling program with citric acid", en: "The espresso maker is complaining about limescale and ignores the robot's button presses.", zh: "咖啡机提示水垢太多不肯出水，机器人干等着，怎么弄？"}
  - {kind: condition, task: make_coffee, phase: pick_cup, code: cup_crushed, when: {input: cup_type, op: "=", value: paper}, en: "Which sort of drink container does it tend to squash?", zh: "一次性杯子是不是特别容易被它捏瘪？"}

  - {kind: recovery, task: take_out_trash, phase: lift_bag, code: bin_lifted_too, action: "retry with brace_bin = true", en: "When it pulls on the liner, the whole garbage can comes up with it.", zh: "提垃圾袋的时候连桶一起拎起来了，怎么办？"}
  - {kind: recovery, task: take_out_trash, phase: tie_bag, code: knot_loose, action: "retry with higher pull_distance", en: "The top of the rubbish sack comes undone right after it does it up.", zh: "袋口系不紧，一会儿就散开了，怎么改？"}
  - {kind: operator, task: take_out_trash, phase: carry, code: "", about: "袋子底部破了，汤水一路往下滴", action: "在外面又套了一层袋子并拖了地", en: "The garbage is leaking and leaving a trail down the hall, what did people do before?", zh: "厨余垃圾漏了，走廊上淌得都是，该怎么收拾？"}
  - {kind: condition, task: take_out_trash, phase: open_dumpster, code: lid_slammed, when: {input: wind_speed, op: ">", value: 9}, en: "How gusty does it have to be outside before the skip's cover blows shut on it?", zh: "外面刮多大的风，垃圾箱盖子就会被吹得砸下来？"}

  - {kind: recovery, task: inspect_gauges, phase: capture, code: motion_blur, action: "retry with higher settle_time", en: "Its photos of the dials are smeared because it's still swaying when it takes them.", zh: "巡检时还没站稳就拍照，表盘照片都是虚的，怎么调？"}
  - {kind: operator, task: inspect_gauges, phase: read, code: value_out_of_range, about: "Replacement pressure gauge is marked in psi, not bar", action: "Changed the unit for that checkpoint in the route settings", en: "Since maintenance fitted a new meter, the numbers it reports are about fourteen times too big.", zh: "换了块新表以后，报上来的压力大了十几倍，是哪里的问题？"}
  - {kind: operator, task: inspect_gauges, phase: walk, code: phantom_obstacle, about: "Lidar mistook vented steam for a wall", action: "Teleoperated it through the plume", en: "It halts in the boiler room whenever there's a cloud of vapour, though nothing solid is in the way.", zh: "锅炉房一冒白汽它就不敢走了，前面其实什么都没有，怎么办？"}
  - {kind: condition, task: inspect_gauges, phase: read, code: needle_not_found, when: {input: standoff_distance, op: ">", value: 1.8}, en: "How far from a dial can it stand and still make out the pointer?", zh: "离仪表多远它就看不清指针了？"}

  - {kind: recovery, task: wipe_table, phase: scrub, code: stain_remaining, action: "retry with higher contact_pressure", en: "Dried sauce is still on the surface after it has gone over it with the cloth.", zh: "桌子擦完了油渍还在，怎么让它擦干净点？"}
  - {kind: recovery, task: wipe_table, phase: sweep, code: object_knocked_over, action: "roll back to clear_surface", en: "It sent the salt shaker flying while cleaning up after dinner.", zh: "抹桌子的时候把上面的花瓶碰倒了，接下来该怎么做？"}
  - {kind: operator, task: wipe_table, phase: spray, code: no_spray, about: "喷壶的喷嘴被拧到了关闭档", action: "把喷嘴转回喷雾档，空按了几下", en: "It squeezes the trigger but no cleaner comes out even though the bottle is full.", zh: "清洁剂明明是满的，它怎么捏都不出水，是什么原因？"}
  - {kind: operator, task: wipe_table, phase: approach, code: "", about: "A toddler was hanging on to the robot's leg", action: "Hit pause and asked a parent to take the child away", en: "What should I do when a little kid clings to it while it's doing chores?", zh: "它干家务时宝宝跑过去抱着不放，该怎么办？"}
unrelated:
  - "What's a good stretch for a stiff lower back?"
  - "Who won the last football World Cup?"
  - "How do I cancel my gym membership?"
  - "Is a fixed or a variable mortgage better right now?"
  - "Which guitar chords should a beginner learn first?"
  - "How do I pack the robot for air freight?"
  - "It can't find its charging station, what should I check?"
  - "Can I change the colour of the status light on its chest?"
  - "The robot pairs up the wrong socks when sorting the washing."
  - "Where do I download the URDF for the simulator?"
  - "国庆去成都玩三天怎么安排？"
  - "公积金怎么提取？"
  - "饺子馅怎么调才好吃？"
  - "学日语有什么入门教材推荐？"
  - "汽车多久需要做一次年检？"
  - "机器人的保修期是几年？"
  - "它上楼梯时膝盖咔咔响是怎么回事？"
  - "怎么让两台机器人同步跳舞？"
  - "机器人切菜切得厚薄不一，怎么调？"
  - "开机自检提示陀螺仪零偏过大怎么办？"
same:
  - ["Blew the chips out of the vise", "Cleared the swarf from the vise with compressed air"]
  - ["Untangled the cable", "Got the knots out of the lead"]
  - ["Refilled the water tank", "Added more water to the reservoir"]
  - ["Pressed the floor button for it", "Selected the floor on the lift panel myself"]
  - ["Taped the carton flaps down", "Sealed the loose top of the box with tape"]
  - ["Sent the arm back to its home pose", "Returned the arm to the starting position"]
  - ["把挡路的椅子搬开了", "挪走了过道上的椅子"]
  - ["Re-initialised the lidar", "reinitialized the LiDAR"]
  - ["Emptied the drip tray!", "emptied the drip-tray"]
  - ["Rinsing the sponge", "Rinsed the sponge."]
  - ["Replaced the worn suction cup", "把磨损的吸盘换掉了"]
  - ["Straightened the bent pin", "把弯了的针脚掰直"]
  - ["Loaded a fresh box of pipette tips", "放了一盒新枪头"]
  - ["Waited for the part to cool down", "等工件凉下来"]
  - ["Double-bagged the rubbish", "给垃圾多套了一个袋子"]
  - ["重新连上了无线网", "Got it back on the Wi-Fi"]
  - ["把提示音调大了", "Turned up the volume of the prompt"]
  - ["Skipped that checkpoint and carried on", "跳过这个巡检点继续往下走"]
  - ["扶着机器人重新站起来", "Helped the robot back onto its feet"]
  - ["Cleared the alarm on the CNC panel", "在机床面板上消除了报警"]
different:
  - ["Raised the work table", "Lowered the work table"]
  - ["Turned the plug clockwise", "Turned the plug anticlockwise"]
  - ["Had it use its left hand", "Had it use its right hand"]
  - ["Waited 5 seconds and tried again", "Waited 5 minutes and tried again"]
  - ["Ran it again with the lid on", "Ran it again without the lid on"]
  - ["Replaced the vacuum hose", "Replaced the vacuum filter"]
  - ["把夹具松了半圈", "把夹具紧了半圈"]
  - ["清零后再测", "不清零直接再测"]
  - ["Stacked only 4 layers", "只码了6层"]
  - ["Moved the cup closer to the spout", "把杯子挪得离出水口远一些"]
  - ["Wrapped the stack in stretch film", "Put the heavy cartons at the bottom"]
  - ["Held the lift for the robot", "Rerouted it up the ramp"]
  - ["Diluted the sample", "Fitted a wide-bore tip"]
  - ["Read the dial myself and logged the value", "Shone a torch on the gauge"]
  - ["Soaked the stain in warm water", "Gave it a scouring pad"]
  - ["Called the worker over", "Left the tool on the bench"]
  - ["给插头涂了点润滑脂", "整根线束报废，另领了一根"]
  - ["Deburred the blank", "重新示教了上料位置"]
  - ["把垃圾分成两袋", "Brought a trolley for it to use"]
  - ["Descaled the coffee machine", "改用速溶咖啡冲了一杯"]
