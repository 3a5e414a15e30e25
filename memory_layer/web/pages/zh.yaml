# The console in Chinese: each English text, and its translation.

# Every page
Fleet: 机群
Live: 实时
Cases: 案例
Buckets: 故障分组
Events: 事件
This page cannot be shown: 无法显示此页面
Sign in: 登录
Token: 访问令牌
That is not the token.: 访问令牌不正确。
This console needs its token. It is in the file console.token in the data directory, or in MEMORY_LAYER_TOKEN.: 此控制台需要访问令牌。令牌位于数据目录的 console.token 文件中，或在 MEMORY_LAYER_TOKEN 中。
The console needs its token again: 需要重新输入访问令牌
No connection to the console: 与控制台的连接已断开
"This page is out of date, and is trying to reconnect. Last update:": 页面内容已过时，正在自动重连。最后更新于

# Alerts
Turn on alerts: 开启提醒
The sound and notifications are on.: 声音和通知已开启。
The sound is on. Notifications need HTTPS or localhost, and the permission of the browser.: 声音已开启。通知需要 HTTPS 或 localhost，并需要浏览器授权。
Silence: 静音
"%(robot)s needs an operator": "%(robot)s 需要操作员处理"
"More tasks that wait: %(count)s": 另有 %(count)s 个任务等待处理
memory_layer has stopped on %(robot)s: "%(robot)s 上的 memory_layer 已停止"
"%(operator)s has taken over": "%(operator)s 已接管"
An operator: 操作员

# Commands
Dump: 立即保存
Take over: 接管
Release: 结束接管
Resume: 继续
Abort: 中止
Cancel: 取消
Your name: 您的姓名
Reason: 原因
Continue at phase: 从哪个阶段继续
"None: wait for Resume": 暂不继续，等待“继续”命令
As the task table says: 按任务表的设定
Saves the last seconds as a case.: 将最近一段时间的数据保存为案例。
Pauses every task until you release. This is not an emergency stop.: 暂停所有任务，直到结束接管。这不是急停。
Ends this takeover. With a phase, the robot continues there immediately, unless another person has also taken over.: 结束此次接管。若选择阶段且没有其他人接管，机器人将立即从该阶段继续。
Sending. It cannot be cancelled now.: 正在发送，现在无法取消。
The robot may move immediately.: 机器人可能会立即动作。
Aborts the task. It cannot be resumed. This is not an emergency stop.: 放弃该任务，之后无法继续。这不是急停。
"The console did not answer. The command may have been executed: look at the timeline.": 控制台没有响应。命令可能已经执行，请查看时间线。
The case %(case)s is being saved.: 正在保存案例 %(case)s。
The takeover is logged.: 已记录接管。
The release is logged.: 已结束接管。
The task has resumed.: 任务已继续。
The task is aborted.: 任务已中止。

# The live page
Tasks: 任务
The nodes are not running in this data directory. This is what they last stored.: 此数据目录中没有正在运行的节点。以下是最后保存的状态。
No task is under way.: 没有进行中的任务。
"No task is under way. The last one:": 没有进行中的任务。上一个任务：
Retries: 已重试
Retries left: 剩余重试
Rollbacks: 已回退
Started: 开始时间
It pauses before a retry.: 正在等待下一次重试。
It waits for the precondition of this phase.: 正在等待此阶段的前置条件。
Early warnings: 早期预警
None in the last hour.: 最近一小时内没有预警。
Baseline: 基线
New cases: 最新案例
being saved: 保存中
not saved yet: 尚未保存
There is no case yet.: 还没有案例。
Health: 运行状况
ok: 正常
warning: 警告
error: 错误
stopped: 已停止
silent: 无响应
Topics: 话题
Topic: 话题
Held: 缓存时长
Lost: 丢失
Timeline: 时间线
There is no event yet.: 还没有事件。
All cases: 全部案例
All events: 全部事件

# Lists
Filter: 筛选
More filters: 更多筛选条件
Clear the filters: 清除筛选条件
Newest: 最新
Previous: 上一页
Next: 下一页
Case: 案例
Event: 事件
Time: 时间
Task: 任务
Task id: 任务 ID
Work order: 工单
Phase: 阶段
Code: 代码
Outcome: 结果
Robot: 机器人
Robots: 机器人
Version: 版本
Label: 标注
Since: 起始时间
Until: 截止时间
Type: 类型
Source: 来源
Detail: 详情
Bucket: 故障分组
Failure: 故障
First and last: 首次与最近一次
By version: 按版本
no version: 无版本
new in %(version)s: "%(version)s 中新出现"
"%(num)s case": "%(num)s 个案例"
"%(num)s cases": "%(num)s 个案例"
"%(count)s in %(attempts)s attempts": "%(attempts)s 次尝试中有 %(count)s 个"
The last 4 of %(count)s versions: 共 %(count)s 个版本，显示最近 4 个
A bucket has the failures with one task, phase, code and source. They are counted from the log. The largest comes first.: 任务、阶段、代码和来源都相同的故障归为一组，次数按日志统计，最多的排在最前。
No case: 没有案例
"%(count)s in the log": 日志中共 %(count)s 次
A filter must match the whole value, and is case-sensitive.: 筛选条件须填写完整的值，并区分大小写。
There are no such cases.: 没有符合条件的案例。
There are no such events.: 没有符合条件的事件。
The search has gone back to %(time)s. Next continues from there.: 已搜索至 %(time)s。点击“下一页”继续搜索更早的事件。
"Cases that cannot be read: %(count)s": 有 %(count)s 个案例无法读取
rerun: 重跑
cut short: 提前结束
incomplete: 不完整
unreadable: 无法读取
Compare: 对比
Select two cases to compare them.: 勾选两个案例进行对比。
Select the case to compare with %(case)s.: 勾选要与 %(case)s 对比的案例。

# A report
Its bucket: 所属故障分组
Events of its task: 该任务的事件
Compare with…: 与其他案例对比…
Download the bag: 下载数据包
Report on A: A 的报告
Report on B: B 的报告
Swap A and B: 交换 A 和 B
Labels: 标注
Cause: 原因
Severity: 严重程度
Replay: 复现方式
Note: 备注
Save: 保存
"Accept: %(value)s": 采纳：%(value)s
Accept the suggestions: 采纳全部建议
"Pinned: retention deletes it last": 固定（清理时最后删除）
The labels are saved.: 标注已保存。
The console did not answer, so the labels may not be saved. Try again.: 控制台没有响应，标注可能未保存，请重试。

# Statuses and labels
running: 运行中
needs an operator: 需要操作员
taken over: 已接管
interrupted: 已中断
succeeded: 成功
failed: 失败
aborted: 已中止
perception: 感知
planning: 规划
control: 控制
actuator: 执行器
external: 外部因素
process: 流程与版本
cycle time: 影响节拍
task failed: 任务失败
safety degraded: 安全降级
simulation: 仿真
log: 日志回放
on site: 现场
pinned: 已固定
labelled: 已标注
not labelled: 未标注

# Statistics
Statistics: 统计
Day: 日期
Success: 成功率
of tasks, with its range: 按任务计，含置信区间
Takeovers: 接管
per working hour: 每工作小时
MTBF: 平均故障间隔
working time between failures: 两次故障之间的工作时间
Cycle time: 周期时间
median, up to the 90th percentile: 中位数至第 90 百分位
Group by: 分组方式
Runs: 运行次数
First try: 一次成功率
Failed attempts: 失败的尝试
Per hour: 每小时
Operator minutes: 操作员用时（分钟）
90th percentile: 第 90 百分位
Each range contains the true rate at least 95 times in 100. All figures are counted from the log, and not from cases.: 区间的置信度至少为百分之九十五。所有数字均按日志统计，而不是按案例统计。
There are no such tasks.: 没有符合条件的任务。
Which version is better?: 哪个版本更好？
'%(version)s is better.': '%(version)s 更好。'
Each version is better in some places.: 两个版本各有更好的地方。
Neither is clearly better.: 没有哪个版本明显更好。
Measure: 指标
Rate and range: 比率与区间
Better: 更好的版本
No takeover: 无接管比例
'%(rate)s of %(runs)s': '%(rate)s，共 %(runs)s 次'
Unclear. To show %(points)s points takes about %(runs)s runs of each.: 尚不明确。要确认 %(points)s 个百分点的差异，每个版本约需运行 %(runs)s 次。
'Tasks that only one version has finished:': 只有一个版本完成过：
