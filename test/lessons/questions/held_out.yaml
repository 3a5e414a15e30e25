# Model-labelled: a language model wrote these lessons, questions and pairs. Nothing was tuned on them.
lessons:
  - {kind: recovery, task: deliver_medication, phase: scan_wristband, code: barcode_unreadable, action: "retry with lower exposure_ms",
     en: "What helps when the patient's ID bracelet looks washed out on camera and won't register?",
     zh: "发药前核对病人身份，手环上的码老是扫不出来怎么办？"}
  - {kind: recovery, task: deliver_medication, phase: board_elevator, code: door_timeout, action: "roll back to call_elevator",
     en: "The lift keeps closing before the robot gets in on its pharmacy run, so what should it do next?",
     zh: "去楼上病区送药没赶上电梯，接下来该从哪一步重来？"}
  - {kind: operator, task: deliver_medication, phase: navigate, code: path_blocked, about: "A gurney was parked across the ward corridor and the robot waited indefinitely", action: "Pushed the gurney against the wall and resumed",
     en: "How did people deal with it standing forever behind a stretcher someone left in the hallway?",
     zh: "医院过道被推床堵了，机器人一直干等着，以前是怎么处理的？"}
  - {kind: condition, task: deliver_medication, phase: handover, code: release_timeout, when: {input: pull_threshold, op: ">", value: 12},
     en: "Why does it sometimes refuse to let go of the pills when the nurse tugs on them?",
     zh: "护士伸手接药它却攥着不撒手，跟哪个设置有关？"}

  - {kind: recovery, task: change_bed_linen, phase: tuck_corners, code: hand_stuck, action: "retry with lower insertion_depth",
     en: "Its fingers get trapped under the mattress while it fits the sheet, is there a fix?",
     zh: "铺床掖床单的时候手压在床垫底下抽不出来，怎么调？"}
  - {kind: recovery, task: change_bed_linen, phase: pick_sheet, code: multiple_layers, action: "retry with pinch_width = 4",
     en: "How do I stop it taking two or three pieces of clean bedding off the pile at once?",
     zh: "本来只要一条床单，它一抓就带起来好几条，有办法吗？"}
  - {kind: operator, task: change_bed_linen, phase: strip_bed, code: "", about: "呼叫铃的线缠在被套里，差点被一起扯下来", action: "暂停后把线解开，挂回床头再继续",
     en: "What should I do if the nurse buzzer cord is caught up in the dirty covers it is pulling off?",
     zh: "撤脏被褥时把叫护士用的按钮连着电线卷进去了，该怎么弄？"}
  - {kind: condition, task: change_bed_linen, phase: spread_sheet, code: balance_warning, when: {input: bed_height, op: "<", value: 0.5},
     en: "Is it more likely to nearly topple forward when it leans over a mattress that has been wound right down?",
     zh: "什么样的病床会让它弯腰铺床的时候站不稳？"}

  - {kind: recovery, task: restock_shelves, phase: place, code: neighbor_toppled, action: "retry with higher side_clearance",
     en: "It knocks over the products next to the gap whenever it puts a new one on display, what can I change?",
     zh: "超市上货时总把旁边的商品碰倒，怎么避免？"}
  - {kind: recovery, task: restock_shelves, phase: open_carton, code: tape_not_cut, action: "retry with higher blade_depth",
     en: "The knife runs along the top of the delivery box but it stays sealed, what works?",
     zh: "拆箱划了一刀，封条还连着，箱子打不开怎么办？"}
  - {kind: operator, task: restock_shelves, phase: arrange, code: "", about: "Robot put fresh yogurt in front of the older stock", action: "Moved the earliest expiry dates to the front row by hand",
     en: "Has anyone had to step in because dairy that goes off soon was ending up hidden at the back?",
     zh: "补货没按先进先出，临期的奶制品被挡在里面了，别人怎么处理的？"}
  - {kind: condition, task: restock_shelves, phase: lift, code: wrist_overload, when: {input: mass, op: ">", value: 5.5},
     en: "How heavy can a pack of drinks be before the arm gives up raising it in the shop?",
     zh: "理货时东西超过几公斤，手上的关节就吃不消报警了？"}

  - {kind: recovery, task: load_dishwasher, phase: grasp, code: grasp_slip, action: "retry with higher grip_force",
     en: "Greasy plates keep sliding out of its fingers, what usually fixes that?",
     zh: "碗上有油，机器人拿不住老往下掉，该调什么？"}
  - {kind: recovery, task: load_dishwasher, phase: locate, code: target_lost, action: "retry with camera_mode = polarized",
     en: "How can I get it to see clear wine glasses sitting by the sink?",
     zh: "收拾餐具的时候，透明的杯子它看着看着就找不到了，怎么解决？"}
  - {kind: operator, task: load_dishwasher, phase: close_door, code: door_obstructed, about: "A pan handle was sticking out of the bottom rack", action: "Turned the pan so the handle points inward and slid the rack back in",
     en: "The machine won't shut once the dirty cookware is in because something pokes out, what did others do?",
     zh: "锅放进洗碗机以后门就合不上了，该怎么摆？"}
  - {kind: operator, task: load_dishwasher, phase: add_detergent, code: dispense_failed, about: "洗碗粉受潮结块，倒不出来", action: "把结块敲碎，换到密封罐里",
     en: "The soap powder has gone hard and lumpy and nothing comes out when the robot tips it, any advice?",
     zh: "清洁剂返潮成了一坨，机器人怎么晃都加不进机器里，咋办？"}

  - {kind: recovery, task: make_coffee, phase: lock_portafilter, code: misaligned, action: "roll back to align_group_head",
     en: "The espresso handle goes in crooked and won't twist into the machine, how does it recover?",
     zh: "咖啡机的手柄没对准卡口，拧不上去，要退到哪一步？"}
  - {kind: recovery, task: make_coffee, phase: carry_cup, code: spill_detected, action: "retry with lower walk_speed",
     en: "Drinks slosh over the rim on the way to the customer, what should I tweak?",
     zh: "端着拿铁走过去，一路洒得到处都是，怎么改善？"}
  - {kind: operator, task: make_coffee, phase: steam_milk, code: no_flow, about: "Steam wand tip was clogged with dried milk", action: "Soaked the tip and cleared the holes with a pin",
     en: "Nothing comes out of the frother when it tries to do a cappuccino, how was that sorted before?",
     zh: "打奶泡的那根管子不出气了，之前的人是怎么弄好的？"}
  - {kind: condition, task: make_coffee, phase: brew, code: extraction_timeout, when: {input: grind_size, op: "<", value: 3},
     en: "Does milling the beans too fine explain why the shot only drips and never finishes?",
     zh: "浓缩半天才滴几滴，最后超时，一般是什么情况下会这样？"}

  - {kind: recovery, task: harvest_tomatoes, phase: detach, code: stem_not_separated, action: "retry with higher twist_angle",
     en: "The fruit just won't come off the vine when it picks, what has worked?",
     zh: "西红柿抓住了却拽不下来，蒂还连在秧上，怎么办？"}
  - {kind: recovery, task: harvest_tomatoes, phase: deposit, code: fruit_bruised, action: "retry with lower release_height",
     en: "How do we keep the crop from getting dented as it drops into the crate?",
     zh: "摘下来的果子往筐里一放就磕坏了，有什么办法？"}
  - {kind: operator, task: harvest_tomatoes, phase: inspect, code: camera_degraded, about: "大棚里湿气重，镜头起雾，分不清熟没熟", action: "擦干镜头并贴上防雾膜",
     en: "Its view goes misty in the greenhouse and it can't tell red from green, what do people do?",
     zh: "一进温室摄像头就蒙上一层水汽，画面白茫茫的，怎么处理？"}
  - {kind: condition, task: harvest_tomatoes, phase: walk_row, code: foot_sink, when: {input: soil_moisture, op: ">", value: 0.4},
     en: "How wet does the ground have to be before it gets bogged down between the plants?",
     zh: "地里浇过水以后机器人容易陷进泥里，湿到什么程度就不能下地了？"}

  - {kind: recovery, task: feed_calves, phase: identify_animal, code: rfid_no_read, action: "retry",
     en: "If a young cow's ear tag doesn't get picked up the first time, is it worth just having another go?",
     zh: "喂小牛时耳标偶尔感应不到，认不出是哪一头，怎么办？"}
  - {kind: operator, task: feed_calves, phase: leave_pen, code: "", about: "Gate was swung shut but left unlatched, and a calf was nosing it open", action: "Dropped the latch manually and added a spring clip",
     en: "What was done about livestock nearly escaping because the robot didn't secure the enclosure behind it?",
     zh: "机器人出来后牛圈没闩好，小牛差点跑了，有什么补救措施？"}
  - {kind: operator, task: feed_calves, phase: offer_bottle, code: unexpected_force, about: "牛犊一直用头顶奶瓶，手臂反复触发保护性停止", action: "把奶瓶固定到围栏的支架上，不再用手举着",
     en: "The animals butt at it while they drink and the arm keeps freezing, how do others cope?",
     zh: "小牛吃奶时乱拱，撞得机器人动不动就急停，怎么解决？"}
  - {kind: condition, task: feed_calves, phase: mix_formula, code: powder_undissolved, when: {input: water_temp, op: "<", value: 38},
     en: "When does the milk replacer for the young cattle come out with clumps floating in it?",
     zh: "给小牛冲的奶总有疙瘩化不开，是不是水太凉了？"}

  - {kind: recovery, task: scan_documents, phase: load_feeder, code: paper_jam, action: "retry with lower stack_size",
     en: "Pages keep getting stuck in the copier when it puts in a thick pile, what is the fix?",
     zh: "机器人把一大摞资料塞进扫描仪就卡住，怎么调整？"}
  - {kind: recovery, task: scan_documents, phase: press_start, code: touch_not_registered, action: "retry with tool = stylus",
     en: "The office copier's screen ignores the robot's fingertip, is there a way round it?",
     zh: "它用手指点复印机的屏幕一点反应都没有，有什么办法？"}
  - {kind: operator, task: scan_documents, phase: separate_pages, code: page_torn, about: "Contracts were still stapled and the robot ripped the corners", action: "Removed all staples from the batch before restarting",
     en: "It damages paperwork that is fastened together when it pulls the sheets apart, what should we do?",
     zh: "装订过的材料被它硬扯坏了，以前遇到这种事是怎么做的？"}
  - {kind: operator, task: scan_documents, phase: verify_output, code: blank_image, about: "原稿正反面放反了，扫出来全是空白页", action: "把整叠纸翻成正面朝上，重新扫描",
     en: "Why are the PDFs it makes completely empty, and how did someone put that right?",
     zh: "机器人存下来的电子版一个字都没有，是哪里弄错了？"}

  - {kind: recovery, task: assemble_gearbox, phase: drive_screws, code: cross_threaded, action: "roll back to seat_screw",
     en: "A bolt goes in at an angle and binds after a turn or two, what is the usual way out?",
     zh: "装减速箱时螺栓拧歪了、咬住不动，应该怎么恢复？"}
  - {kind: recovery, task: assemble_gearbox, phase: press_bearing, code: not_fully_seated, action: "retry with higher press_force",
     en: "The ball race stops short and sits proud of the housing, what do I change?",
     zh: "轴承只进去一半，还高出孔口一截，怎么办？"}
  - {kind: operator, task: assemble_gearbox, phase: fit_seal, code: "", about: "The O-ring rolled out of its groove and was about to be pinched by the cover", action: "Put the O-ring back with a dab of grease to hold it",
     en: "How do people get the rubber gasket to stay put before the lid goes on?",
     zh: "合盖前橡胶密封圈老是跑位，有什么窍门？"}
  - {kind: condition, task: assemble_gearbox, phase: mesh_gears, code: tooth_collision, when: {input: gear_type, op: "=", value: helical},
     en: "Which sort of cogs tend to clash instead of sliding into each other during the build?",
     zh: "是不是某一种齿轮特别容易顶住、啮合不上？"}

  - {kind: recovery, task: palletize_boxes, phase: wrap_pallet, code: film_snapped, action: "retry with lower film_tension",
     en: "The stretch plastic keeps tearing as it goes round the finished load, how do I stop that?",
     zh: "码完垛打包时缠绕膜一拉就断，该改哪个参数？"}
  - {kind: operator, task: palletize_boxes, phase: approach, code: safety_stop, about: "Reflective vests hanging on the fence kept tripping the lidar although nobody was there", action: "Moved the vests to a locker outside the cell",
     en: "It keeps halting in the stacking area as if a person were close by when the place is empty, what was the cause?",
     zh: "码垛区明明没人，它却总报有人靠近然后停下，怎么回事？"}
  - {kind: operator, task: palletize_boxes, phase: pick_box, code: vacuum_low, about: "One suction cup had split and was leaking air", action: "Swapped the cup for a spare",
     en: "There's a hiss from the gripper and cartons no longer stick to it, what fixed this last time?",
     zh: "搬纸箱时吸不起来，还能听到嘶嘶声，该检查哪里？"}
  - {kind: condition, task: palletize_boxes, phase: stack, code: out_of_reach, when: {input: layer_count, op: ">", value: 6},
     en: "How tall can the pile on a skid get before the robot can't put anything on top?",
     zh: "货垛堆到多高它的胳膊就够不着了？"}

unrelated:
  - "How long should I roast a whole chicken?"
  - "What is the cheapest way to get from London to Edinburgh?"
  - "Can I carry unused holiday over into next year?"
  - "What are some good films to watch with a seven-year-old?"
  - "Why do I wake up with a stiff neck?"
  - "The robot won't charge when it sits on its dock, what should I check?"
  - "How do I undo a firmware update that failed halfway?"
  - "It leaves streaks when it washes the windows, which setting helps?"
  - "Why does it mishear spoken commands from people with an accent?"
  - "The robot catches its toe on the top step when it climbs stairs, is there a fix?"
  - "这周末杭州会下雨吗？"
  - "身份证过期了去哪里换？"
  - "新手学吉他应该先练什么？"
  - "房贷提前还款划不划算？"
  - "给妈妈买什么生日礼物比较好？"
  - "机器人连着无线网老是掉线，怎么排查？"
  - "叠衬衫的时候两只袖子总对不齐，该调什么？"
  - "遥操作的头显延迟很大，有办法降低吗？"
  - "机器人拖地总是漏掉墙角，怎么办？"
  - "机器人的运行日志怎么导出到U盘？"

same:
  - ["Wiped the camera lens", "wiped the camera lens."]
  - ["Re-centred the tray on the trolley", "Recentered the tray on the trolley"]
  - ["Restart the arm controller", "Restarted the arm controller"]
  - ["已清理传送带，继续运行", "已清理传送带 继续运行。"]
  - ["Moved the cart out of the way", "Pushed the trolley aside to clear the route"]
  - ["Had it squeeze the jar harder", "Increased the grip force on the jar"]
  - ["Put in a fully charged battery", "Swapped the flat pack for a fresh one"]
  - ["Straightened out the kink in the hose", "Unbent the hose where it was folded over"]
  - ["把箱子挪到离机器人近一点的地方", "将货箱往机器人跟前推了推"]
  - ["让围观的人往后站", "请旁边看热闹的人退远一些"]
  - ["Turned on the overhead lights", "把顶灯打开了"]
  - ["Mopped up the puddle on the floor", "把地上的积水拖干了"]
  - ["Propped the door open with a wedge", "用门挡把门撑住，不让它关上"]
  - ["Recalibrated the wrist force sensor", "重新标定了腕部力传感器"]
  - ["Slowed the conveyor down", "调低了传送带的速度"]
  - ["换了一张新标签贴上", "Replaced the label with a new one"]
  - ["把满了的垃圾桶倒空", "Emptied the full bin"]
  - ["手动把机械臂带回初始位置", "Guided the arm back to its home pose by hand"]
  - ["Tightened the loose screw on the fingertip", "指尖螺丝松了，给拧紧了"]
  - ["Took half the items out of the basket to lighten it", "从篮子里拿掉一半东西减轻重量"]

different:
  - ["Raised the table by 5 cm", "Lowered the table by 5 cm"]
  - ["Shifted the bin to the left", "Shifted the bin to the right"]
  - ["Set the grip force to 15 N", "Set the grip force to 35 N"]
  - ["Homed the arm before resuming", "Did not home the arm before resuming"]
  - ["Cleaned the head camera", "Cleaned the wrist camera"]
  - ["Replaced the cable", "Replaced the sensor"]
  - ["把阀门顺时针转了半圈", "把阀门逆时针转了半圈"]
  - ["改用左手拿杯子", "改用双手拿杯子"]
  - ["Opened the blinds", "把百叶窗关上了"]
  - ["Waited 10 seconds and tried again", "等了两分钟再重试"]
  - ["Dried the bottle with a towel", "Fitted rubber pads to the fingers"]
  - ["Carried the chair out of the aisle", "Sent the robot round by the back corridor"]
  - ["Typed the item number in by hand", "Smoothed out the wrinkled label and rescanned"]
  - ["Let the motor cool down", "Split the load into two trips"]
  - ["Rebooted the vision computer", "Put a dark mat under the parts"]
  - ["给抽屉滑轨上了点油", "把卡在里面的勺子取了出来"]
  - ["重新建了一遍地图", "在走廊墙上加贴了定位码"]
  - ["Asked a nurse to open the door", "给机器人换了一张门禁卡"]
  - ["跳过这件，先处理下一件", "Taped up the torn bag and handed it back to the robot"]
  - ["Laid a non-slip mat on the ramp", "遥控机器人改走旁边的平路"]
