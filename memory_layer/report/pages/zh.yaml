# The reports in Chinese: each English text, and its translation.

# Shared by the pages
"%(count)s more": 另有 %(count)s 项
"Not listed here: %(count)s more.": 另有 %(count)s 项未在此列出。
(not set): （未设置）
Notes: 注意事项
Kind: 类别
Name: 名称
Value: 值
Labels: 标注
Phase: 阶段
Task: 任务
robot: 机器人
version: 版本
work order: 工单
under way: 进行中
unknown: 未知
none: 无

# The time cursor
Time: 时间
Seconds after the trigger: 触发后的秒数
Show this moment: 查看这一时刻
Step back (←): 后退一步（←）
Step forward (→): 前进一步（→）
Play or pause (space): 播放或暂停（空格）
Speed ([ and ]): 速度（[ 和 ]）
Trigger: 触发
Around the trigger (T): 触发前后（T）
Zoom in (+): 放大（+）
Zoom out (−): 缩小（−）
All: 全部
The whole time (A): 全部时间（A）

# The plots
Times are seconds after the trigger.: 时间为触发后的秒数。
Click to move the cursor. Drag a plot to zoom, and double-click to go back.: 单击可移动时间游标。在曲线图上拖动可缩放，双击可还原。
Tap or slide sideways to move the cursor.: 轻点或左右滑动可移动时间游标。
The plots need JavaScript.: 曲线图需要 JavaScript。
trigger: 触发
onset: 起始
where a plot changed: 曲线开始变化处
takeover: 接管
phase: 阶段
events: 事件
not recorded: 未记录
unreadable: 无法读取
measured: 实测
expected: 预期
commanded: 指令
feed-forward: 前馈
share of limit: 占限值比例
"%(one)s or %(other)s": "%(one)s 或 %(other)s"
Early warning: 早期预警
later values are off the scale: 之后的数值超出纵轴范围
"Expected of a healthy robot: %(holds)s.": 正常的机器人应满足：%(holds)s。
"Up to %(end)s: %(what)s (at %(time)s)": 截至 %(end)s：%(what)s（位于 %(time)s）
"Up to %(end)s: the command %(what)s (at %(time)s)": 截至 %(end)s：指令 %(what)s（位于 %(time)s）
Timeline, with the most useful signals first: 时间线（最有用的信号在前）
This case has no signals.: 此案例没有信号。
"%(title)s: %(count)s more": "%(title)s：另有 %(count)s 项"
"%(count)s more signals changed less, and are not drawn. This command has them all:": 另有 %(count)s 个信号变化较小，未绘制。此命令可导出全部信号：
Find a joint or a signal (/): 查找关节或信号（/）
Kind of signal: 信号类别
All signals: 全部信号
Joints: 关节
Joint positions: 关节位置
Joint velocities: 关节速度
Joint efforts: 关节力矩或力
Temperatures: 温度
IMU: IMU
Contacts: 接触
Other signals: 其他信号
Only those that changed: 只看有变化的
"%(count)s of %(total)s plots": "%(total)s 张曲线图中的 %(count)s 张"

# The robot
The robot at the cursor's time: 游标时刻的机器人
Front: 正视
Side: 侧视
Top: 俯视
Reset: 复位
Closer: 拉近
Further: 拉远
commanded pose: 指令姿态
"blamed:": 问题关节：
in contact: 着地
no contact: 离地
contact unknown: 接触状态未知
inferred: 推断
How the robot is drawn: 机器人的绘制依据
Drag to turn the view, and hold Ctrl and scroll to zoom. Click a part to see its joint's plots.: 拖动可旋转视角，按住 Ctrl 滚动可缩放。单击部件可查看其关节的曲线图。
No data here for %(names)s. The nearest known pose is shown.: 此时没有 %(names)s 的数据，显示的是最近的已知姿态。
"The robot is not drawn: %(cause)s.": 未绘制机器人：%(cause)s。
"The robot is not drawn: this browser has no WebGL, or it is switched off.": 未绘制机器人：此浏览器不支持 WebGL，或已将其关闭。
"The robot is not drawn: its model has no shapes and no lengths.": 未绘制机器人：模型中没有形状，也没有尺寸。
"The robot is not drawn: the case has no model and no joint positions.": 未绘制机器人：案例中没有模型，也没有关节位置。
"The robot is not drawn: the case has no joint positions.": 未绘制机器人：案例中没有关节位置。
"The robot is not drawn: the case has no /robot_description. Give its model with --urdf FILE.": 未绘制机器人：案例中没有 /robot_description。请用 --urdf FILE 指定模型。
"The robot is not drawn: the case's /robot_description is not usable (%(cause)s). Give its model with --urdf FILE.": 未绘制机器人：案例中的 /robot_description 不可用（%(cause)s）。请用 --urdf FILE 指定模型。
"The robot is not drawn: that needs the three.js in the Python package trimesh. Install memory_layer with its review extra.": 未绘制机器人：需要 Python 包 trimesh 中的 three.js。请安装 memory_layer 的 review 可选依赖。
The base's pose is from %(topic)s.: 基座位姿来自 %(topic)s。
The base's orientation is from %(topic)s.: 基座姿态来自 %(topic)s。
"%(topic)s gives no orientation, so that is estimated from its other readings.": "%(topic)s 不提供姿态，因此姿态由它的其他读数估计得出。"
"The case has no base pose or IMU, so the feet are kept level: no fall is shown.": 案例中没有基座位姿或 IMU，因此保持双足水平：无法显示摔倒。
The base is assumed to be fixed.: 基座按固定处理。
The IMU is not in the model. Its angle is estimated from the upright pose.: 模型中没有该 IMU，其安装倾角由直立姿态推定。
"Its position is inferred: the lowest point stays on the floor.": 基座位置为推断值：最低点始终保持在地面上。
Foot contact is from %(names)s.: 足部接触来自 %(names)s。
Where no sensor gives a foot's contact, it is inferred from its height.: 没有接触传感器的足，其接触状态由高度推断。
Where no sensor gives a foot's contact, it is unknown.: 没有接触传感器的足，其接触状态未知。
No joint positions were commanded in this case, so no commanded pose is drawn.: 此案例中没有关节位置指令，因此不显示指令姿态。
The case's joints have only numbers, and are taken in the model's order.: 案例中的关节只有编号，因此按模型中的顺序对应。
"Not in the case, and so drawn at zero: %(names)s.": 案例中没有以下关节，按零位绘制：%(names)s。
"Not in the model, and so not drawn: %(names)s.": 模型中没有以下关节，未绘制：%(names)s。
"The mesh %(name)s is not drawn: %(cause)s.": 未绘制网格 %(name)s：%(cause)s。
Simple shapes replace missing meshes (%(count)s), such as %(name)s.: 缺失的网格（%(count)s 个，如 %(name)s）以简单形状代替。

# A case
in: ·
Takeover by %(operator)s: "%(operator)s 的接管"
Takeover by an unnamed operator: 未署名操作员的接管
"Earlier takeovers: %(count)s": 更早的接管：%(count)s 次
Why: 原因
No reason was given: 未说明原因
From: 开始于
How long: 时长
not released in this case: 案例结束时尚未交还
Stopped at: 中断于
Resumed at: 恢复于
not resumed in this case: 案例结束时尚未恢复
none was running: 没有任务在运行
Note: 备注
What failed: 故障内容
"%(phase)s of %(task)s": "%(task)s 的 %(phase)s"
no task was in a phase: 没有任务处于任何阶段
Likely module: 可能的模块
Evidence: 证据
What followed: 后续影响
Also broke: 其他异常
Changed first: 最先变化
Checked: 已检查
"Relations that held: %(count)s": 成立的关系：%(count)s
"Could not be checked: %(count)s": 无法检查：%(count)s
Since %(phase)s last succeeded: 自 %(phase)s 上次成功以来
No earlier success of this phase is known.: 没有此阶段更早的成功记录。
That was %(attempt)s, at %(time)s.: 上次成功是 %(attempt)s，时间为 %(time)s。
Nothing that was recorded differs.: 已记录的内容没有差异。
Then: 上次
This time: 本次
Causal chain: 因果链
"%(count)s earlier": 更早的 %(count)s 项
At: 时刻
Event: 事件
Source: 来源
Detail: 详情
Attempts: 尝试
Inputs: 输入
Result: 结果
Outputs: 输出
after %(seconds)s s: 用时 %(seconds)s s
The record: 完整记录
"Events: %(count)s": 事件：%(count)s
"Topics: %(count)s": 话题：%(count)s
Topic: 话题
Type: 类型
Role: 角色
Messages: 消息数
Lost: 丢失数
Versions and parameters: 版本与参数

# A comparison
"%(a)s and %(b)s": "%(a)s 与 %(b)s"
No difference in behaviour: 行为没有差异
They differ: 两者存在差异
First divergence: 首次分歧
Phases in A: A 的阶段
Phases in B: B 的阶段
Signals: 信号
"%(count)s of %(compared)s differ.": "%(compared)s 个中有 %(count)s 个存在差异。"
"Only in one case: %(count)s.": 只在一个案例中出现：%(count)s 个。
Versions, parameters and settings: 版本、参数与设置
Events that differ: 存在差异的事件
Signals that differ: 存在差异的信号
Timeline, with the first signals to differ: 时间线（最先出现差异的信号在前）
The difference is measured to the nearest value of the other case within %(seconds)s s, so the lines may be further apart.: 信号的差值是它超出另一案例前后 %(seconds)s s 内取值范围的量，因此两条曲线的间距可能更大。
"Listed here, and not drawn above: %(count)s.": 在此列出但未在上方绘制：%(count)s 个。

# The index
Buckets: 故障分组
"Buckets: %(count)s": 故障分组：%(count)s
Case: 案例
Cases: 案例
"Cases: %(count)s": 案例：%(count)s
The cases of bucket %(id)s: 故障分组 %(id)s 的案例
Failure: 故障
Seen: 出现时间
Robot: 机器人
Version: 版本
Outcome: 结果
Trend by version: 各版本趋势
no version: 无版本
new in %(version)s: "%(version)s 中新出现"
"%(count)s in %(attempts)s attempts": "%(attempts)s 次尝试中 %(count)s 次"
"Earlier versions: %(count)s": 更早的版本：%(count)s
The latest report: 最新的报告
"A case with no link has no report here. To write one:": 没有链接的案例在此没有报告。生成报告：
"Older cases that are not listed: %(count)s. To list them:": 未列出的更早案例：%(count)s 个。列出它们：
"%(count)s of the %(total)s cases have a report here: the newest of each bucket, in turn. For more, give --reports or a filter.": "%(total)s 个案例中有 %(count)s 个在此有报告：依次取各故障分组中最新的案例。如需更多，请使用 --reports 或筛选条件。"
Where a phase's attempts are known, a bar is failures for each attempt, with or without a case. Otherwise it is a count. Each bucket has its own scale.: 已知阶段的尝试次数时，条形表示每次尝试的故障数（无论有无案例），否则表示故障数量。每个故障分组的比例尺各不相同。
